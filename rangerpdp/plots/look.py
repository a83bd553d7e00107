"""What the user asks of any figure's appearance, and the names that it shows."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rangerpdp.data.columns import label_of
from rangerpdp.errors import ArgumentError, InputError, Option, Phrase, unknown
from rangerpdp.estimates.vocabulary import Vocabulary


@dataclass(frozen=True)
class Look:
    """The options that every figure takes, and what a theme of the user's own has settled."""

    theme: str = "slide"
    labels: Mapping[Any, str] | None = None
    log_x: bool | str | Sequence[str] = False
    log_y: bool = False
    color: str | None = None
    caption: bool = True
    #: Width and height in inches; by default what suits the figure on a slide.
    size: tuple[float, float] | None = None
    #: In points, for those of "title", "label" and "caption" that the user has fixed.
    text_sizes: Mapping[str, float] = field(default_factory=dict)
    #: The most points that an axis title takes where its size is not fixed.
    largest_text: float = 13
    #: The width of the font's letters, as a share of the usual font's.
    letter_width: float = 1
    #: Legends lie above or below the panels, not beside them.
    legends_below: bool = False
    #: The colour behind the marks.
    panel: str = "#FFFFFF"

    def logged(self, along_x: Sequence[str], others: Sequence[str] = ()) -> list[str]:
        """Which of the numeric features that have an axis get a logarithmic one."""
        asked = bool(self.log_x) if isinstance(self.log_x, np.bool_) else self.log_x
        if not isinstance(asked, bool | Iterable):
            raise ArgumentError(
                Option("log_x"), " takes ", Phrase("True", "TRUE"), f" or names, not {asked!r}."
            )
        if asked and not (along_x if asked is True else [*along_x, *others]):
            raise InputError(Option("log_x"), " needs a numeric feature on the axis.")
        if isinstance(asked, bool):
            return list(along_x) if asked else []
        chosen = [asked] if isinstance(asked, str) else list(asked)
        for name in chosen:
            if name not in (*along_x, *others):
                problem = unknown("name", name, [*along_x, *others])
                raise InputError(Option("log_x"), f" is for numeric features on an axis. {problem}")
        return chosen


class Names:
    """The text to show for each name in one figure. It notes which names the figure has."""

    def __init__(self, labels: Mapping[Any, str] | None, vocabulary: Vocabulary) -> None:
        self._vocabulary, self._titles = vocabulary, dict(vocabulary.titles)
        labels = {} if labels is None else labels
        if not isinstance(labels, Mapping) or not all(isinstance(v, str) for v in labels.values()):
            example = Option("labels", {"age": "Age (years)"})
            raise ArgumentError(Option("labels"), " takes text for each name: ", example, ".")
        self._given = {str(key): text for key, text in labels.items()}
        #: By each name that the figure has looked up, its text without a label.
        self.shown: dict[str, str] = {}

    def of(self, name: str, default: str | None = None) -> str:
        """The text for a feature, another column, or "estimate"."""
        default = name if default is None else default
        return self._first([name], self._titles.get(name, name) if default == name else default)

    def estimates(self, usual: str, target: str) -> str:
        """The title of the estimates, with the response under its label."""
        title = self._first([f"estimate:{target}", target], self._titles.get(target, target))
        usual = re.sub(rf"(?<![\w.]){re.escape(target)}(?![\w.])", lambda _: title, usual, count=1)
        return self.of("estimate", usual)

    def features(self, names: Sequence[str]) -> list[str]:
        """The texts of features that have to be told apart."""
        return _distinct([self.of(name) for name in names])

    def levels(self, column: str, values: Iterable[object], shown: Iterable[str]) -> list[str]:
        """The texts of a column's levels. The key "column:level" goes before "level"."""
        texts = []
        for value, default in zip(values, shown, strict=True):
            spellings = [str(value), label_of(value)]
            texts.append(self._first([*(f"{column}:{s}" for s in spellings), *spellings], default))
        return _distinct(texts)

    def require_known(self) -> None:
        """Refuse a label for something that neither the figure nor its model has."""
        vocabulary = self._vocabulary
        for key in self._given:
            if key not in self.shown and key not in vocabulary:
                choices = sorted({**self.shown, **dict.fromkeys(vocabulary.columns)}, key=_is_level)
                problem = f" names something that the model lacks. {unknown('name', key, choices)}"
                raise InputError(Option("labels"), problem)

    def _first(self, keys: Sequence[str], default: str) -> str:
        self.shown |= dict.fromkeys(keys, default)
        return next((self._given[key] for key in keys if key in self._given), default)


def _is_level(name: str) -> bool:
    return ":" in name


def _distinct(texts: list[str]) -> list[str]:
    if len(set(texts)) < len(texts):
        twice = next(text for text in texts if texts.count(text) > 1)
        raise InputError(
            Option("labels"), f" gives {twice!r} to two things that must be told apart."
        )
    return texts
