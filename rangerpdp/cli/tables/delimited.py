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
import pyarrow.csv as arrow_csv

from rangerpdp.cli.tables.cells import Cells, flags
from rangerpdp.cli.tables.layout import find_table
from rangerpdp.cli.tables.separator import BLANKS, choose_separator, split
from rangerpdp.cli.tables.settings import Reading
from rangerpdp.cli.tables.spelling import trim
from rangerpdp.data.frames import Ints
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


def read_delimited(path: Path, reading: Reading) -> tuple[list[Cells], str]:
    """The file's columns, and its separator."""
    separator = _NAMED.get(reading.sep or "", reading.sep)
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise InputError(f"--sep takes one character, tab or space, not {separator!r}.")
    opener = COMPRESSED.get(path.suffix.lower(), partial(open, mode="rb"))
    try:
        with opener(path) as raw:
            content = raw.read()
        if reading.encoding:
            content = content.decode(reading.encoding).encode()
        stream = io.TextIOWrapper(io.BytesIO(content), "utf-8")
        head = _head(stream, path)
        separator = separator or choose_separator(head, reading.no_header)
        columns, lengths = _by_arrow(
            content, separator, len(next(split(head, separator)))
        ) or _by_python(chain(head, stream), separator, path)
        rows, typed = np.arange(len(lengths)) + 1, np.zeros(len(lengths), dtype=bool)
        grid = [Cells("", trim(text), rows, typed) for text in columns]
        return find_table(grid, lengths, path, reading.no_header), separator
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


def _by_arrow(content: bytes, separator: str, width: int) -> tuple[list[pa.Array], Ints] | None:
    """The columns and each row's length, if every line is a row of that width."""
    # Arrow neither takes a run of blanks for one, nor sees a quote that follows a blank.
    quoted = b'"' in content
    if separator == BLANKS or not separator.isascii() or (quoted and b' "' in content):
        return None
    names = list(map(str, range(width)))
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(content),
            arrow_csv.ReadOptions(column_names=names),
            arrow_csv.ParseOptions(
                delimiter=separator, newlines_in_values=quoted, ignore_empty_lines=False
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    if quoted and len(table) != content.count(b"\n") + (content[-1:] != b"\n"):
        return None
    return [column.combine_chunks() for column in table.columns], np.full(len(table), width)


def _by_python(lines: Iterator[str], separator: str, path: Path) -> tuple[list[pa.Array], Ints]:
    """The same for any other file, such as one with a title above its header."""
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
    starts = lengths.cumsum() - lengths
    places = (pa.array(starts + k, mask=lengths <= k) for k in range(lengths.max()))
    return [text.take(place).fill_null("") for place in places], lengths
