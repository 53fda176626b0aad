"""Run the given notebooks on the installed cetutor. An error or any text on stderr fails."""

import sys
from pathlib import Path

import nbformat

from cetutor.course.catalogue import PACKAGE
from cetutor.course.running import execute

assert PACKAGE.is_relative_to(Path(sys.prefix).resolve()), f"{PACKAGE} is not the installed copy"
for name in sys.argv[1:]:
    execute(nbformat.read(name, as_version=4))
    print(f"Ran {name}", flush=True)
