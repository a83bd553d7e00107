"""Timing, and printing the times."""

import statistics
import time

COMMON = {"threads": 2, "progress": False}


def seconds(call, budget=2.0, least=3):
    """The median of as many runs as fit in the budget, and of `least` at least."""
    times = []
    while len(times) < least or sum(times) < budget:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def ratio(call, baseline, rounds=9):
    """The median ratio of runs taken in turns, which a machine's slow spells affect alike."""
    return statistics.median(seconds(call, 0, 1) / seconds(baseline, 0, 1) for _ in range(rounds))


def show(value):
    return f"{value * 1000:.3g} ms" if value < 1 else f"{value:.3g} s"


def print_table(rows):
    print("| " + " | ".join(rows[0]) + " |\n|" + "---|" * len(rows[0]))
    print("".join("| " + " | ".join(row.values()) + " |\n" for row in rows), flush=True)
