"""Finding exactly where a function of one number crosses thresholds, by asking it for values.

The answers are exact to the last bit, since a data value can lie on a threshold and be sent left
or right by rounding alone. The function may be slow to call, so all searches advance together.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from rangerpdp.data.frames import Flags, Floats, Ints
from rangerpdp.trees.ensemble import NoTreesError

Ranks = NDArray[np.int64]
#: Takes, for each question, the column and the raw value; returns the column's values there.
Ask = Callable[[Ints, Floats], Floats]

#: Values that one round may ask for beyond the three that each search gets.
_SPARE = 10_000


@dataclass(frozen=True)
class Brackets:
    """Pairs of raw values between which a column crosses a threshold once."""

    column: Ints
    threshold: Floats
    #: The raw feature takes whole numbers only.
    whole: Flags
    low: Floats
    high: Floats
    at_low: Floats
    at_high: Floats

    @classmethod
    def joined(cls, parts: list[Brackets]) -> Brackets:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))


def crossed_cells(values: Floats, thresholds: Floats) -> tuple[Ints, Ints]:
    """Where a sampled function crosses ascending thresholds: pairs of a threshold's position and
    the sample before the crossing."""
    moves = np.flatnonzero(values[1:] != values[:-1])
    rises = values[moves + 1] > values[moves]
    turns = moves[1:][rises[1:] != rises[:-1]]
    for turn in turns:
        # The true extreme can lie between samples, and cross a threshold twice out of sight.
        peak = values[turn + 1] < values[turn]
        if (thresholds >= values[turn] if peak else thresholds < values[turn]).any():
            raise NoTreesError("a term turns back near one of its thresholds")
    which, cells = [], []
    for first, last in pairwise([0, *turns, len(values) - 1]):
        piece = values[first : last + 1]
        rising = piece[-1] >= piece[0]
        passing = (piece if rising else piece[::-1]).searchsorted(thresholds, "right")
        crossed = np.flatnonzero((passing > 0) & (passing < len(piece)))
        which.append(crossed)
        cells.append(first + passing[crossed] - 1 if rising else last - passing[crossed])
    return np.concatenate(which), np.concatenate(cells)


def last_before_crossing(brackets: Brackets, ask: Ask) -> Floats:
    """For each bracket, the largest raw value on the same side of the threshold as `low`."""
    whole, threshold = brackets.whole, brackets.threshold
    low, high = _rank(brackets.low, whole), _rank(brackets.high, whole)
    at_low, at_high = brackets.at_low.copy(), brackets.at_high.copy()
    low_side = at_low <= threshold
    while len(open_ := np.flatnonzero(high - low > 1)):
        ends = low[open_], high[open_]
        with np.errstate(all="ignore"):
            share = (threshold[open_] - at_low[open_]) / (at_high[open_] - at_low[open_])
        tries = _tries(*ends, np.nan_to_num(share, nan=0.5).clip(0, 1), whole[open_])
        raw = _value(tries, whole[open_, None])
        answers = ask(brackets.column[open_].repeat(tries.shape[1]), raw.ravel()).reshape(raw.shape)
        ranks = np.column_stack([ends[0], tries, ends[1]])
        values = np.column_stack([at_low[open_], answers, at_high[open_]])
        after = ((values <= threshold[open_, None]) != low_side[open_, None]).argmax(axis=1)
        each = np.arange(len(open_))
        low[open_], at_low[open_] = ranks[each, after - 1], values[each, after - 1]
        high[open_], at_high[open_] = ranks[each, after], values[each, after]
    return _value(low, whole)


def _tries(low: Ranks, high: Ranks, share: Floats, whole: Flags) -> Ranks:
    """Searches by ascending ranks: two around where a straight line crosses, which nearly always
    hold the answer, and evenly spaced ones, which make progress where they do not."""
    start, stop = _value(low, whole), _value(high, whole)
    guess = _rank(start + (stop - start) * share, whole)
    width = high - low
    # A smooth function leaves its chord by about the square of the bracket's relative width.
    margin = np.clip(width * (width / 2.0**54), 1, width // 4 + 1).astype(np.int64)
    count = int(np.clip(_SPARE // len(low), 1, 63))
    even = low[:, None] + (width[:, None] * np.linspace(0, 1, count + 2)[1:-1]).astype(np.int64)
    tries = np.column_stack([guess - margin, guess + margin, even])
    return np.sort(tries.clip(low[:, None] + 1, high[:, None] - 1), axis=1)


def _rank(values: Floats, whole: Flags) -> Ranks:
    """Number the doubles, or the whole numbers, in order."""
    bits = np.abs(values).view(np.int64)
    rounded = np.where(whole, values, 0).round().astype(np.int64)
    return np.where(whole, rounded, np.where(values < 0, -bits, bits))


def _value(ranks: Ranks, whole: Flags) -> Floats:
    return np.where(whole, ranks, np.copysign(np.abs(ranks).view(np.float64), ranks))
