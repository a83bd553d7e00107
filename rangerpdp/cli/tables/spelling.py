"""Text that differs in its bytes, but not to a reader."""

from __future__ import annotations

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_SPACES = " \t\n\v\f\r\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)
#: The joiners U+200C and U+200D are not here: they change how Persian and emoji are drawn.
_INVISIBLE = "\0\xad\u061c\u180e\u200b\u200e\u200f\ufeff" + "".join(
    map(chr, (*range(0x202A, 0x202F), *range(0x2060, 0x206A)))
)
_WIDE_NUMBER = re.compile(r"[\uff0b-\uff0e\uff10-\uff19\d.,+\-]+")
_PUNCTUATION = str.maketrans(
    dict.fromkeys("\u2018\u2019\u02bc", "'")
    | dict.fromkeys("\u201c\u201d", '"')
    | dict.fromkeys("\u2010\u2012\u2013\u2014\u2212", "-")
)
_UNSEEN = re.compile(r"[\x00-\x1f\x7f-\x9f\u034f\u200c\u200d\ufe00-\ufe0f]")


def trim(text: pa.Array) -> pa.Array:
    """Take the padding off each value."""
    # As signed bytes, all padding is a space or less. Numbers have none, which is quick to see.
    if np.frombuffer(text.buffers()[2] or b"", np.int8).min(initial=127) > ord(" "):
        return text
    return pc.utf8_trim(text, _SPACES + _INVISIBLE)


def tidy(text: pa.Array) -> pa.Array:
    """Spell each value with single plain spaces, composed accents and nothing invisible."""
    if not pc.any(pc.match_substring_regex(text, "[^ -~]|  |^ | $")).as_py():
        return text
    text = pc.replace_substring_regex(trim(text), f"[{_INVISIBLE}]", "")
    text = pc.replace_substring_regex(text, f"[{_SPACES}]+", " ")
    # Arrow's own utf8_normalize does not compose. Nothing below U+0300 needs it.
    odd = pc.match_substring_regex(text, r"[^\x00-\x{2ff}]")
    composed = [
        unicodedata.normalize("NFKC" if _WIDE_NUMBER.fullmatch(value) else "NFC", value)
        for value in text.filter(odd).to_pylist()
    ]
    return pc.replace_with_mask(text, odd, pa.array(composed, text.type))


def tidy_names(names: list[str]) -> list[str]:
    """`tidy`, for headers and levels."""
    return list(tidy(pa.array(names, pa.large_string())).to_pylist())


def likeness(name: str) -> str:
    """What tidy spellings share if they are probably, but not surely, the same word."""
    folded = unicodedata.normalize("NFKC", name).casefold().translate(_PUNCTUATION)
    return re.sub(r"(?<=[^\W\d])\.$", "", _UNSEEN.sub("", folded))
