"""The package's exceptions and warnings, and the phrases their messages share."""

from __future__ import annotations

import difflib
import inspect
import numbers
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

_ANY_VALUE = "<any value>"


@dataclass(frozen=True)
class Option:
    """An option that a message names, so that each interface can spell it in its own way.

    `...` within the value stands for something that the user has to fill in.
    """

    name: str
    value: object = _ANY_VALUE

    @property
    def has_value(self) -> bool:
        return not (isinstance(self.value, str) and self.value == _ANY_VALUE)

    def __str__(self) -> str:
        # A model in Python is wrapped apart from any effect, so its weights need no other name.
        name = self.name.removeprefix("case_")
        return f"{name}={_literal(self.value) if self.has_value else ''}"


@dataclass(frozen=True)
class Phrase:
    """Words of a message that are otherwise for a user of the R package, or of the shell."""

    python: str
    r: str
    shell: str | None = None

    def __str__(self) -> str:
        return self.python


#: How to get a model that can be refitted.
FIT_IT = Phrase(
    "Fit the model with fit_ranger, fit_gbm or fit_r",
    "Fit it with settings that are written out in the call",
    "Fit it in R with settings that are written out in the call, or here with --target",
)
#: Where a model is told about itself. In R each call does that.
ON_LOADING = Phrase(" on loading it", "", "")


def _literal(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    return "..." if value is ... else repr(value)


class RangerPDPError(Exception):
    """Base class of every error that rangerpdp raises on purpose."""

    def __init__(self, *parts: str | Option | Phrase, column: str | None = None) -> None:
        super().__init__(*parts)
        #: The column of the data that is at fault, if one is.
        self.column = column

    @property
    def options(self) -> list[str]:
        """The names of the options that the message speaks of."""
        return [part.name for part in self.args if isinstance(part, Option)]

    def worded(self, spell: Callable[[Option], str], say: Callable[[Phrase], str] = str) -> str:
        """The message, with its options spelled by `spell` and its phrases chosen by `say`."""
        wording: dict[type, Callable[..., str]] = {Option: spell, Phrase: say}
        return "".join(wording.get(type(part), str)(part) for part in self.args)

    def __str__(self) -> str:
        return self.worded(str)


class InputError(RangerPDPError, ValueError):
    """The data or an option cannot be used as given."""


class ArgumentError(InputError, TypeError):
    """An argument has an unknown name or the wrong type."""


class LimitError(InputError):
    """The request is past a documented size limit."""


class ModelError(RangerPDPError, ValueError):
    """The model cannot do what was asked of it."""


class RError(RangerPDPError, RuntimeError):
    """R raised an error; the message is R's."""


class SetupError(RangerPDPError, RuntimeError):
    """R or one of its packages is missing; the message says how to install it."""


class RangerPDPWarning(UserWarning):
    """Base class of rangerpdp's warnings."""


class RWarning(RangerPDPWarning):
    """A warning that R gave."""


_SILENCED: ContextVar[tuple[tuple[type[Warning], list[str]], ...]] = ContextVar(
    "silenced", default=()
)


@contextmanager
def silenced(category: type[Warning]) -> Iterator[list[str]]:
    """Make `warn` put a category into a list, in this thread alone: filters are the process's."""
    held: list[str] = []
    token = _SILENCED.set(((category, held), *_SILENCED.get()))
    try:
        yield held
    finally:
        _SILENCED.reset(token)


def warn(message: str, category: type[Warning] = RangerPDPWarning) -> None:
    """Warn, pointing at the first caller outside this package."""
    for kind, held in _SILENCED.get():
        if issubclass(category, kind):
            held.append(message)
            return
    home = os.path.dirname(__file__) + os.sep
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(home):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def listing(values: Iterable[object], most: int = 12) -> str:
    """Quote values for a message, cutting a long list short."""
    shown = [repr(value) for value in values]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def unknown(what: str, value: object, choices: Iterable[object]) -> str:
    """Say that `value` is not among `choices`, naming the nearest."""
    options = list(choices)
    folded = {str(option).casefold(): option for option in options}
    nearest = difflib.get_close_matches(str(value).casefold(), folded, n=1)
    hint = f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""
    return f"Unknown {what} {value!r}.{hint} Choose from {listing(options)}."


def one_of(what: str, value: object, choices: Iterable[str]) -> str:
    """Return `value` if it is one of `choices`."""
    options = list(choices)
    if not isinstance(value, str) or value not in options:
        raise InputError(unknown(what, value, options))
    return value


def whole_number(name: str, value: object, least: int = 1) -> int:
    """Return `value` if it is a whole number of at least `least`."""
    if (
        isinstance(value, bool)
        or not isinstance(value, numbers.Real)
        or not float(value).is_integer()
        or float(value) < least
    ):
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(float(value))
