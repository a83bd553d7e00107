"""A random stream for each purpose, so that asking for one option does not change another."""

from __future__ import annotations

from enum import IntEnum


class Stream(IntEnum):
    """The numbers are part of what a seed gives, so they never change."""

    SAMPLE = 0
    SUPPORT_FOREST = 1
    SUPPORT_ROWS = 2
    RESAMPLES = 3
    SHUFFLES = 4
    FOLDS = 5
    CORRECTION = 6
    TABLES = 7
