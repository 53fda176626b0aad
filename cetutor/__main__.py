"""`python -m cetutor` is the `cetutor` command, for when that is not on the PATH."""

from cetutor.cli import main

main()
