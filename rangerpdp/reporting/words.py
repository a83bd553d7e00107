"""Names and numbers as a reader who is no statistician would say them."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from typing import Any

from rangerpdp.data.columns import show_number
from rangerpdp.models.outputs import Output
from rangerpdp.plots.look import Names


def number(value: float, span: float, sign: str = "") -> str:
    """With enough decimals to show differences of the size of `span` to two digits."""
    if math.isinf(value):
        return "∞"
    decimals = min(max(0, 1 - math.floor(math.log10(span))), 12) if span > 0 else 0
    return f"{round(value, decimals) + 0.0:{sign},.{decimals}f}".replace("-", "−")


def percent(share: float) -> str:
    """A share, which is never rounded to none or all unless it is that."""
    if 1e-9 < share < 0.005:
        return "under 1%"
    return "over 99%" if 0.995 <= share < 1 - 1e-9 else f"{share:.0%}"


def listed(items: list[str]) -> str:
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"


def capital(text: str) -> str:
    return text[0].upper() + text[1:]


@dataclass(frozen=True)
class Words:
    """For one quantity, with the user's labels."""

    output: Output
    #: The class, time or quantile that is told of.
    label: Any
    names: Names
    ratio: bool

    @property
    def factor(self) -> int:
        """A chance is told in percent, and its changes in percentage points."""
        return 100 if self.output.bounds == (0, 1) else 1

    def quantity(self, label: Any = None) -> str:
        """What is predicted, to follow "the"."""
        output, target = self.output, self.names.of(self.output.target.name)
        label = self.label if label is None else label
        usual = output.quantity(label).replace(output.target.name, target, 1)
        if output.kind == "class" and output.rule.unit == "probability" and not output.transform:
            level = self.value(output.target.name, str(label))
            usual = f"chance that {target} is {level}"
        elif output.kind == "time" and self.factor == 100:
            event = "the event" if output.scale == "risk" else "no event"
            usual = f"chance of {event} by {target} {show_number(label, 4)}"
        usual = usual.removeprefix("predicted ")
        return self.names.of("estimate", usual)

    def value(self, feature: str, text: str) -> str:
        return self.names.levels(feature, [text], [text])[0]

    def between(self, row: Any) -> str:
        """A line's two values."""
        return " to ".join(self.value(row["feature"], row[end]) for end in ("from", "to"))

    def rule(self, text: str) -> str:
        """A subgroup's condition, with its features under their labels."""
        name = r"(^|\(| and |< )([^()]+?)(?= (?:≤|>|=|in \{|is (?:not )?missing))"
        return re.sub(name, lambda found: found[1] + self.names.of(found[2]), text)

    def amount(self, value: float, span: float) -> str:
        """A prediction or a mean, among others that differ by about `span`."""
        return number(value * self.factor, span * self.factor) + "%" * (self.factor == 100)

    def change(self, value: float, span: float | None = None) -> str:
        """A difference, or a ratio. It has the decimals for one of the size of `span`."""
        if self.ratio:
            return "×" + number(value, 0.5 if value >= 0.1 else value)
        size = abs(value if span is None else span) * self.factor
        return number(value * self.factor, size, "+") + " points" * (self.factor == 100)

    def range_of(self, low: float, high: float, span: float) -> str:
        return f"{self.change(low, span).removesuffix(' points')} to {self.change(high, span)}"

    def axis(self) -> str:
        """The title of an axis of changes."""
        unit = ", in percentage points" * (self.factor == 100 and not self.ratio)
        return f"{'Factor on' if self.ratio else 'Change in'} the predicted {self.quantity()}{unit}"
