"""A curve for each of several features."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from rangerpdp.data.columns import label_of
from rangerpdp.errors import unknown
from rangerpdp.estimates import wording
from rangerpdp.results.base import Drawable, table_to_r
from rangerpdp.results.effect import Effect

if TYPE_CHECKING:
    from plotnine import ggplot
    from plotnine import theme as Theme  # noqa: N812


class MainEffects(Drawable, Mapping[str, Effect]):
    """A mapping from feature to `Effect`: the result of `main_effects`, `corrected` or `profile`.

    Attributes
    ----------
    data : DataFrame
        All curves in one table: `feature`, its numeric `value` or its `level` as text (dates
        too), then the columns that the results share.
    tests : DataFrame or None
        Of corrected curves, a line of p-values for each feature and class.
    """

    def __init__(self, effects: Mapping[str, Effect]) -> None:
        self._effects = dict(effects)

    def __getitem__(self, feature: str) -> Effect:
        if feature not in self._effects:
            raise KeyError(unknown("feature", feature, self._effects))
        return self._effects[feature]

    def __iter__(self) -> Iterator[str]:
        return iter(self._effects)

    def __len__(self) -> int:
        return len(self._effects)

    def __repr__(self) -> str:
        tests = "" if self.tests is None else "\n" + self.tests.to_string(index=False)
        return self.summary() + tests

    def summary(self) -> str:
        """Two lines: what the result is, and how it was computed."""
        first = next(iter(self.values()))
        title = "Main effects" if self.tests is None else "Corrected curves"
        title = "One case's curves" if "is_own" in first.data else title
        return f"{title} of {', '.join(self)}: {first.label}\n{wording.facts(first.provenance)}"

    @property
    def data(self) -> pd.DataFrame:
        tables = []
        for name, effect in self.items():
            table, (feature,) = effect.data.copy(), effect.estimates.features
            grid = table.pop(feature.key)
            numeric = feature.axis.column.kind == "numeric"
            level = None if numeric else grid.astype(object).map(label_of)
            head = {"feature": name, "value": grid if numeric else float("nan"), "level": level}
            tables.append(pd.concat([pd.DataFrame(head, index=table.index), table], axis=1))
        table = pd.concat(tables, ignore_index=True)
        return table.astype({"feature": pd.CategoricalDtype(list(self)), "level": "string"})

    @property
    def tests(self) -> pd.DataFrame | None:
        tables = [effect.tests for effect in self.values() if effect.tests is not None]
        return pd.concat(tables, ignore_index=True) if tables else None

    def tables(self) -> dict[str, pd.DataFrame]:
        own = {name: effect.tables() for name, effect in self.items()}
        observed = {f"observed_{n}": t["observed"] for n, t in own.items() if "observed" in t}
        about = pd.concat([tables["about"] for tables in own.values()]).drop_duplicates()
        tests = {} if self.tests is None else {"tests": self.tests}
        return {"estimates": self.data, **tests, **observed, "about": about}

    def to_r(self) -> Any:
        """`data` as an R `data.frame` (an rpy2 object)."""
        return table_to_r(self.data)

    def centered(self) -> MainEffects:
        """Centre every curve, as `Effect.centered` does."""
        return MainEffects({name: effect.centered() for name, effect in self.items()})

    def plot(
        self,
        *,
        share_y: bool = True,
        facet: str | None = None,
        kind: str | None = None,
        labels: Mapping[Any, str] | None = None,
        log_x: bool | str | Sequence[str] = False,
        log_y: bool = False,
        color: str | None = None,
        caption: bool = True,
        theme: str | Theme | None = None,
    ) -> ggplot:
        """Draw a panel for each feature, as one plotnine `ggplot`.

        Parameters
        ----------
        share_y : bool
            With one y axis, the heights of the curves can be compared.
        kind : {"forest"}, optional
            Draw contrasts as a forest plot instead, with a line for each.
        facet, labels, log_x, log_y, color, caption, theme
            As for `Effect.plot`.
        """
        from rangerpdp.plots.effects import main_effects_figure
        from rangerpdp.plots.plot import plot

        every = [effect.estimates for effect in self.values()]
        describe = partial(main_effects_figure, every, facet=facet, kind=kind, share_y=share_y)
        return plot(
            describe, theme, labels=labels, log_x=log_x, log_y=log_y, color=color, caption=caption
        )
