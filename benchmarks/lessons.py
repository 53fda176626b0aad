"""Time Run All of each lesson, and weigh its kernel: `python -m benchmarks.lessons [LESSON ...]`.

Each lesson runs twice in a new kernel: with an empty numba cache, then with the cache it left.
The compile time is numba's own count in the first run, so other load does not enter a difference.
"""

import argparse
import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import NamedTuple

import nbformat
import psutil
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell

from cetutor.course.catalogue import lessons
from cetutor.course.running import CELL_SECONDS

START_COMPILE_TIMER = """
from numba.core import event as _event
_event.register("numba:compile", _compiling := _event.TimingListener())
"""
READ_COMPILE_TIMER = "print(_compiling.duration if _compiling.done else 0)"


class Run(NamedTuple):
    seconds: float
    compiling: float
    megabytes: float


def run_all(lesson, cache):
    notebook = nbformat.read(lesson.notebook, as_version=4)
    notebook.cells.insert(0, new_code_cell(START_COMPILE_TIMER))
    notebook.cells.append(new_code_cell(READ_COMPILE_TIMER))
    clock = []

    def note_time(**_):
        clock.append(time.perf_counter())

    client = NotebookClient(
        notebook, timeout=CELL_SECONDS, on_notebook_start=note_time, on_cell_executed=note_time
    )
    peak = 0
    with ThreadPoolExecutor() as pool:
        running = pool.submit(
            client.execute, cwd=cache, env=os.environ | {"NUMBA_CACHE_DIR": cache}
        )
        while not wait([running], timeout=0.02).done:
            # The kernel has no process before it starts or after it ends.
            with suppress(AttributeError, TypeError, psutil.NoSuchProcess):
                kernel = psutil.Process(int(client.km.provisioner.pid))
                peak = max(peak, kernel.memory_info().rss)
        running.result()
    return Run(clock[-1] - clock[0], float(notebook.cells[-1].outputs[0].text), peak / 1e6)


def main(names=()):
    print("| Lesson | Run All, warm | Run All, cold | Compiling, cold | Peak memory |")
    print("|---|---:|---:|---:|---:|")
    for lesson in lessons(names):
        with tempfile.TemporaryDirectory() as cache:
            cold, warm = run_all(lesson, cache), run_all(lesson, cache)
        print(
            f"| `{lesson.name}` | {warm.seconds:.1f} s | {cold.seconds:.1f} s "
            f"| {cold.compiling:.1f} s | {max(cold.megabytes, warm.megabytes):.0f} MB |",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Time Run All of each lesson.")
    parser.add_argument("lessons", nargs="*", metavar="LESSON", help="such as 03 (default: all)")
    main(parser.parse_args().lessons)
