"""Run every benchmark, or those named: `python -m benchmarks [NAME ...]`."""

import subprocess
import sys

for name in sys.argv[1:] or ["peers", "scaling", "explorers", "lessons", "quality"]:
    print(f"\n## {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
