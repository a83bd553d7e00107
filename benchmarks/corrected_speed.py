"""What a corrected curve costs beside the forest's fit, and how that grows with the rows."""

import tracemalloc

from timing import print_table, seconds, show
from worlds import WORLDS

import rangerpdp as rp


def measure(size, trees, node_size):
    rows = WORLDS["curve"].draw(size, 0)
    settings = {"num_trees": trees, "min_node_size": node_size, "seed": 1, "keep_inbag": True}
    fits = []
    fit = seconds(lambda: fits.append(rp.fit_ranger("y", rows, **settings)), 0, 1)
    tracemalloc.start()
    one = seconds(lambda: rp.corrected(fits[0], "a", progress=False), 0, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    every = size <= 10_000 and seconds(lambda: rp.corrected(fits[0], progress=False), 0, 1)
    return {
        "Rows": f"{size:,}",
        "Trees": str(trees),
        "Fit": show(fit),
        "One feature, first call": show(one),
        "÷ fit": f"{one / fit:.1f}",
        "All seven": show(every) if every else "",
        "Peak memory": f"{peak / 1e6:,.0f} MB",
    }


if __name__ == "__main__":
    measure(500, 10, 5)  # imports and compilation
    cases = (1_000, 500, 5), (10_000, 500, 5), (100_000, 20, 100), (1_000_000, 20, 1_000)
    print_table([measure(*case) for case in cases])
