"""What a whole process pays: compilation, memory, files and reports. Prints a Markdown table.

Pass a folder with california_housing.csv to time that report too.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from workloads import boston

FIRST_CALLS = """
import time, rangerpdp as rp, workloads
model = rp.fit_ranger("medv", workloads.boston(), seed=1)
rp.partial_dependence(model, "lstat", engine="substitute", grid=[5])
start = time.perf_counter()
rp.partial_dependence(model, "lstat"), rp.ice(model, "lstat")
print(f"{time.perf_counter() - start:.2f} s")
"""
# Linux only: writing 5 to clear_refs resets the peak of resident memory.
MEMORY = """
import re, rangerpdp as rp, workloads
def megabytes(field):
    return int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
model = rp.fit_ranger("y", workloads.friedman(20_000), num_trees=100, seed=1)
rows = workloads.friedman(1_000_000, seed=2)
rp.partial_dependence(model, "x4")
open("/proc/self/clear_refs", "w").write("5")
before = megabytes("VmRSS")
rp.partial_dependence(model, "x4", data=rows, threads=2)
print(f"{megabytes('VmHWM') - before:.0f} MB")
"""
READING = """
import sys, timeit, pathlib, pandas
from rangerpdp.cli.tables.reader import read_table
from rangerpdp.cli.tables.settings import Reading
path = pathlib.Path(sys.argv[1])
ours = lambda: read_table(path, Reading(), known={})
theirs = lambda: pandas.read_csv(path)
pandas.testing.assert_frame_equal(ours(), theirs(), check_dtype=False, rtol=1e-14, atol=0)
taken, plain = (min(timeit.repeat(read, number=1, repeat=3)) for read in (ours, theirs))
print(f"{taken:.2f} s, {taken / plain:.1f} × `pandas.read_csv`")
"""


def write_million_rows(path, rows=1_000_000):
    generator = np.random.default_rng(1)
    table = pd.DataFrame(generator.normal(size=(rows, 8)).round(6)).add_prefix("x")
    table["kind"] = generator.choice(["low", "mid", "high"], rows)
    table["y"] = generator.integers(1000, size=rows)
    table.to_csv(path, index=False)


def python(*arguments, **environment):
    options = {"cwd": Path(__file__).parent, "env": {**os.environ, **environment}}
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def command(*arguments):
    start = time.perf_counter()
    python("-m", "rangerpdp", *map(str, arguments))
    return f"{time.perf_counter() - start:.2f} s"


def measures(folder):
    cache = {"NUMBA_CACHE_DIR": str(folder / "numba")}
    yield "First curve and ICE on a machine, with compilation", python("-c", FIRST_CALLS, **cache)
    yield "The same in a later process, with the export", python("-c", FIRST_CALLS, **cache)
    if sys.platform == "linux":
        yield "Extra memory for 1,000,000 rows (Friedman, ranger)", python("-c", MEMORY)
    yield "`rangerpdp --help`", command("--help")
    write_million_rows(large := folder / "large.csv")
    size = f"{large.stat().st_size / 1e6:.0f} MB"
    yield f"Reading a CSV of 1,000,000 rows and 10 columns, {size}", python("-c", READING, large)
    boston().to_csv(folder / "boston.csv", index=False)
    tables = {"Boston": (folder / "boston.csv", "medv")}
    if len(sys.argv) > 1:
        path = Path(sys.argv[1], "california_housing.csv").resolve()
        tables["California, 20,640 rows"] = (path, "medianHouseValue")
    for name, (path, target) in tables.items():
        taken = command("report", path, "--target", target, "-o", folder / "report.html")
        yield f"`rangerpdp report`, fit included: {name}", taken


if __name__ == "__main__":
    print("| Whole process | Measured |\n|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name, value in measures(Path(scratch)):
            print(f"| {name} | {value} |", flush=True)
