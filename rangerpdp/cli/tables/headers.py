"""Which header is which column of a model."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection
from pathlib import Path

from rangerpdp.cli.tables.cells import Cells
from rangerpdp.cli.tables.dates import DATE_LIKE
from rangerpdp.cli.tables.spelling import likeness, tidy_names
from rangerpdp.errors import InputError, listing

_RESERVED = re.compile(
    "if|else|repeat|while|function|for|in|next|break|TRUE|FALSE|NULL|Inf|NaN"
    "|NA|NA_(?:integer|real|character|complex)_"
)
_NUMBER = r"[+-]?[\d.,]*\d\.?(?:[eE][+-]?\d+)?"


def require_header(columns: list[Cells], wanted: Collection[str], path: Path) -> None:
    """Refuse headers that are a row of data: mostly numbers, or labels that recur below them."""
    tops = [column[:1000] for column in columns]
    alike = [top.name for top in tops if re.fullmatch(_NUMBER, top.name)]
    words = [top for top in tops if top.name not in (*alike, "", "NA", "?")]
    # A column "smoker" may hold "smoker" and "non-smoker", so the other headers have a say.
    if not any(top.name in wanted or top.matches(_NUMBER).mean() > 0.5 for top in words):
        alike += [
            top.name
            for top in words
            if top.among({top.name}).any() or re.fullmatch(DATE_LIKE, top.name)
        ]
    if 2 * len(alike) > len(columns):
        names = [column.name for column in columns]
        raise InputError(
            f"{path.name} starts with data, not column names: {listing(names, 4)}. Add a header "
            "row, or pass --no-header to name the columns V1, V2, ..."
        )


def make_name(header: str) -> str:
    """A header as R's `make.names` spells it."""
    starts_well = header[:1].isalpha() or (header[:1] == "." and not header[1:2].isdecimal())
    name = "".join(letter if _is_valid(letter) else "." for letter in header)
    name = name if starts_well else f"X{name}"
    return f"{name}." if _RESERVED.fullmatch(name) else name


def _is_valid(letter: str) -> bool:
    kind = unicodedata.category(letter)
    # The vowel signs of Indic scripts are letters to R, and combining accents are not.
    is_sign = kind in ("Mc", "Mn") and not unicodedata.combining(letter)
    return letter in "._" or kind[0] == "L" or kind in ("Nd", "Nl") or is_sign


def make_names(headers: list[str]) -> list[str]:
    """Headers as `read.csv` names them: repeats are numbered, and valid names go first."""
    names = [make_name(header) for header in headers]
    taken, seen = set(names), set()
    for k in sorted(range(len(names)), key=lambda k: names[k] != headers[k]):
        if (base := names[k]) in seen:
            numbered = (f"{base}.{n}" for n in range(1, len(names) + 1))
            names[k] = next(name for name in numbered if name not in taken)
            taken.add(names[k])
        seen.add(base)
    return names


def match_headers(headers: list[str], wanted: Collection[str]) -> list[str]:
    """The headers, tidied, and spelled as in `wanted` where they stand for one of those."""
    tidied = tidy_names(headers)
    in_r = _names_in_r(headers, wanted)
    # Of two headers that are the same, R calls the second `a.1`.
    matched = {
        k: in_r[k] if make_name(header) == header else header
        for k, header in enumerate(headers)
        if header in wanted
    }
    folded = [header.casefold() for header in tidied]
    # The surest way first: each is what headers are compared by, and the same for a wanted name.
    ways: list[tuple[list[str], Callable[[str], str]]] = [
        (tidied, _tidied),
        ([name if header else "" for header, name in zip(headers, in_r, strict=True)], str),
        (tidied, make_name),
        (list(map(likeness, tidied)), lambda name: likeness(_tidied(name))),
        ([header and make_name(header).casefold() for header in tidied], str.casefold),
        (folded, lambda name: make_name(name).casefold()),
        ([header.replace(" ", "_") for header in tidied], str),  # as LightGBM spells them
        (in_r, str),  # only now may row names be a model's X
    ]
    for keys, key_of in ways:
        free, claims = defaultdict(list), defaultdict(list)
        for k in (k for k in range(len(headers)) if k not in matched):
            free[keys[k]].append(k)
        for name in sorted(set(wanted) - set(matched.values())):
            claims[key_of(name)].append(name)
        for key, names in claims.items():
            if len(free[key]) > 1:
                raise InputError(
                    f"The columns {listing(headers[k] for k in free[key])} could each be "
                    f"{names[0]!r}. Rename the right one."
                )
            if free[key] and len(names) == 1:
                matched[free[key][0]] = names[0]
    return [matched.get(k, header) for k, header in enumerate(tidied)]


def _tidied(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else tidy_names([name])[0]


def _names_in_r(headers: list[str], wanted: Collection[str]) -> list[str]:
    """R numbers colliding headers by position, which we trust only if all of them are wanted."""
    pairs = list(zip(map(make_name, headers), make_names(headers), strict=True))
    doubtful = {base for base, name in pairs if name not in wanted}
    return [base if base in doubtful else name for base, name in pairs]
