"""What each measure of `cli/startup.py` gains, by running `rangerpdp pd` without it."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import print_table
from workloads import boston

import rangerpdp as rp

WITHOUT = {
    "Nothing": "",
    "Importing while R starts": "startup._import = lambda *options: None",
    "The pause of the collector": "gc.disable = gc.freeze = lambda: None",
}
SCRIPT = """
import gc, sys
from rangerpdp.cli import commands, startup
{}
commands.main()
"""
RUNS = 7


def seconds(change, arguments):
    start = time.perf_counter()
    command = [sys.executable, "-c", SCRIPT.format(change), *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def column(arguments):
    """Medians of runs that take turns, so that a busy moment falls on all alike."""
    runs = [[seconds(change, arguments) for change in WITHOUT.values()] for _ in range(RUNS)]
    medians = [statistics.median(each) for each in zip(*runs, strict=True)]
    return [f"{median:.2f} s, {median / medians[0]:.2f}×" for median in medians]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        rows, model = Path(scratch, "rows.csv"), Path(scratch, "model.rds")
        boston().to_csv(rows, index=False)
        rp.fit_ranger("medv", boston(), seed=1).save(model)
        command = ["pd", rows, "--model", model, "--feature", "lstat", "-o"]
        table, figure = (column([*command, Path(scratch, name)]) for name in ("a.csv", "a.png"))
    lines = zip(WITHOUT, table, figure, strict=True)
    print_table([{"Without": w, "To a CSV": t, "To a PNG": f} for w, t, f in lines])
