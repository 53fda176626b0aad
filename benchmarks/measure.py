"""Timing, weighing and printing, for the library's benchmarks."""

import time
import tracemalloc


def seconds(*jobs, budget=1.5):
    """Each job's best time. After a warm-up they take turns, so that all meet the same load."""
    for job in jobs:
        job()
    best, rounds, began = [float("inf")] * len(jobs), 0, time.perf_counter()
    while rounds < 3 or (rounds < 200 and time.perf_counter() - began < budget):
        for i, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[i] = min(best[i], time.perf_counter() - start)
        rounds += 1
    return best


def megabytes(job):
    """The most memory that Python and NumPy held at once for the job."""
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def duration(time_taken):
    for unit, size in [("s", 1), ("ms", 1e-3)]:
        if time_taken >= size:
            return f"{time_taken / size:.3g} {unit}"
    return f"{time_taken * 1e6:.3g} µs"


def print_table(header, rows):
    """A Markdown table, printed row by row as they are computed."""
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
