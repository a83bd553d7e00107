"""Text files, plain or compressed, as rows of cells."""

from __future__ import annotations

import bz2
import csv
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rangerpdp.cli.tables.cells import flags
from rangerpdp.cli.tables.layout import Grid
from rangerpdp.cli.tables.separator import BLANKS, choose_separator, split
from rangerpdp.cli.tables.settings import Reading
from rangerpdp.cli.tables.spelling import trim
from rangerpdp.errors import InputError, listing

TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".data", ".dat")
_NAMED = {"tab": "\t", r"\t": "\t", "space": BLANKS}
#: Rows become Arrow's in batches, so few Python strings are alive at a time.
_BATCH = 512


def _only_member(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if len(names) != 1 or not names[0].lower().endswith(TEXT_SUFFIXES):
            raise InputError(
                f"{path.name} holds {listing(names) or 'nothing'}, not one text table. Unpack it."
            )
        return archive.open(names[0])


COMPRESSED: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pa.input_stream(path, compression="zstd"),
    ".zip": _only_member,
}


def read_delimited(path: Path, reading: Reading) -> tuple[Grid, str]:
    """The file's cells, and its separator."""
    separator = _NAMED.get(reading.sep or "", reading.sep)
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise InputError(f"--sep takes one character, tab or space, not {separator!r}.")
    opener = COMPRESSED.get(path.suffix.lower(), partial(open, mode="rb"))
    try:
        with opener(path) as raw, io.TextIOWrapper(raw, reading.encoding or "utf-8") as stream:
            head = _head(stream, path)
            separator = separator or choose_separator(head, reading.no_header)
            return _grid(chain(head, stream), separator, path), separator
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"Cannot read {path.name} as {reading.encoding or 'UTF-8'} text ({error}). Name its "
            "encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from error
    except csv.Error as error:
        raise InputError(
            f"Cannot split {path.name} into columns ({error}). Check its quotes, or name the "
            "separator with --sep."
        ) from error
    # RuntimeError is how zipfile refuses a password or an unknown method.
    except (
        OSError,
        EOFError,
        RuntimeError,
        zlib.error,
        lzma.LZMAError,
        zipfile.BadZipFile,
    ) as error:
        raise InputError(f"Cannot read {path.name}: {error}") from error


def _head(stream: io.TextIOWrapper, path: Path) -> list[str]:
    """Enough lines to show the separator, however wide they are."""
    lines = [stream.readline().lstrip("\ufeff"), *islice(stream, 20), *stream.readlines(30_000)]
    if "\0" in lines[0]:
        raise InputError(f"{path.name} is not plain text. If it is UTF-16, pass --encoding utf-16.")
    return lines


def _grid(lines: Iterator[str], separator: str, path: Path) -> Grid:
    rows, kind = split(lines, separator), pa.list_(pa.large_string())
    batches = iter(lambda: list(islice(rows, _BATCH)), [])
    table = pa.concat_arrays([pa.array(batch, kind) for batch in batches])
    text, lengths = table.flatten(), np.asarray(table.value_lengths(), dtype=np.intp)
    if rows.line_num > len(table):  # some cell runs over a line's end
        broken = np.flatnonzero(flags(pc.match_substring(text, "\n")))
        row = np.searchsorted(lengths.cumsum(), broken, side="right")
        # A remark may have line breaks too, but seldom a whole row of separators.
        swallowed = np.asarray(pc.count_substring(text.take(broken), separator))
        hit = swallowed >= lengths.max() - 1
        if hit.any():
            raise InputError(
                f"Row {row[hit.argmax()] + 1} of {path.name} opens a quote that it never closes."
            )
    return Grid(trim(text), lengths, np.zeros(len(text), dtype=bool))
