"""One small table, and how the tests of data files write and read it."""

import numpy as np
import pandas as pd

from rangerpdp.cli.tables.reader import read_table
from rangerpdp.cli.tables.settings import Reading
from rangerpdp.data.columns import Column

CLEAN = """price,AirBags,sold,used,größe
15.9,None,2021-03-01,TRUE,1200
NA,"Driver, front",2021-03-14,FALSE,7
29.125,None,2021-11-05,TRUE,
-3,NA,2022-01-30,FALSE,40
8.5,"Driver, front",2022-02-02,TRUE,5
"""
EXPECTED = pd.DataFrame(
    {
        "price": [15.9, np.nan, 29.125, -3, 8.5],
        "AirBags": ["None", "Driver, front", "None", None, "Driver, front"],
        "sold": pd.to_datetime(
            ["2021-03-01", "2021-03-14", "2021-11-05", "2022-01-30", "2022-02-02"]
        ),
        "used": [True, False, True, False, True],
        "größe": [1200, 7, np.nan, 40, 5],
    }
)


def read(tmp_path, content, name="data.csv", known=None, **flags):
    path = tmp_path / name
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(path, Reading(**flags), known=known or {})


def assert_expected(table):
    assert list(table.columns) == list(EXPECTED.columns)
    for name in EXPECTED:
        column = Column.infer(EXPECTED[name])
        assert Column.infer(table[name]).kind == column.kind
        np.testing.assert_array_equal(column.encode(table[name]), column.encode(EXPECTED[name]))


def spelled(**options):
    return EXPECTED.to_csv(index=False, **options)
