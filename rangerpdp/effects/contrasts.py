"""The options `reference` and `contrast`, resolved into points on the grids."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rangerpdp.data.grids import Axis
from rangerpdp.effects.axes import with_point
from rangerpdp.effects.request import Request
from rangerpdp.errors import InputError, Option, one_of, unknown
from rangerpdp.estimates.contrast import Curves, against, cut_to

CONTRASTS = ("difference", "ratio")


@dataclass(frozen=True)
class Contrast:
    """What a call's curves are taken against, if anything.

    An effect computes its curves on the axes `evaluated`, and passes them through `applied`.
    """

    #: By feature, its encoded reference value.
    points: dict[str, float]
    ratio: bool
    #: The grids with those points, and by feature the grid that the result shows.
    evaluated: list[Axis]
    shown: dict[str, Axis]

    @classmethod
    def of(
        cls,
        request: Request,
        axes: Sequence[Axis],
        reference: Any,
        contrast: str | None,
        *,
        jointly: bool = True,
    ) -> Contrast:
        """Resolve the two options, for features that are taken `jointly` or one at a time."""
        points = reference_points(request, axes, reference, jointly=jointly)
        return cls.at(request, axes, points, contrast)

    @classmethod
    def at(
        cls, request: Request, axes: Sequence[Axis], points: dict[str, float], contrast: str | None
    ) -> Contrast:
        """The contrast with points that are encoded already."""
        both = [with_point(request, axis, points.get(axis.column.name)) for axis in axes]
        shown = {axis.column.name: axis for axis, _ in both}
        return cls(points, is_ratio(request, contrast, points), [axis for _, axis in both], shown)

    def applied(self, curves: Curves) -> Curves:
        """The curves against the reference, on the grids to show."""
        if not self.points:
            return curves
        contrasted = against(curves, self.points, ratio=self.ratio)
        return cut_to(contrasted, [self.shown[feature.name] for feature in curves.features])


def reference_points(
    request: Request, axes: Sequence[Axis], reference: Any, *, jointly: bool
) -> dict[str, float]:
    """Each feature's encoded reference value.

    A dict leaves the features that it does not name without one if they are taken `jointly`,
    and otherwise gives them their typical value.
    """
    by_name = {axis.column.name: axis for axis in axes}
    alone = jointly and len(axes) == 1
    if reference is None or (_is(reference, False) and not (alone and _two_valued(axes[0]))):
        return {}
    if isinstance(reference, Mapping):
        if not reference:
            raise InputError(Option("reference"), " is empty. Name a feature, or leave it out.")
        for name in reference:
            if name not in by_name:
                raise InputError(unknown("feature in reference:", name, by_name))
        given = {name: _point(request, by_name[name], value) for name, value in reference.items()}
    elif _is(reference, True):
        given = {name: typical_value(request, axis) for name, axis in by_name.items()}
        name = axes[0].column.name
        if alone and _two_valued(axes[0]) and given[name] != _point(request, axes[0], True):
            raise InputError(
                Option("reference", True),
                f" could mean that level of {name!r} or its heaviest, which is the other. Use ",
                *(Option("reference", {name: True}), " or ", Option("reference", {name: False})),
                ".",
            )
    elif alone:
        given = {axes[0].column.name: _point(request, axes[0], reference)}
    else:
        example = Option("reference", {axes[0].column.name: ...})
        raise InputError("Say which feature the reference is for: ", example, ".")
    rest = [] if jointly else [name for name in by_name if name not in given]
    return given | {name: typical_value(request, by_name[name]) for name in rest}


def is_ratio(request: Request, contrast: str | None, points: Mapping[str, float]) -> bool:
    """Check `contrast`, and say whether it asks for a ratio."""
    if contrast is None:
        return False
    one_of("contrast", contrast, CONTRASTS)
    if not points:
        raise InputError(
            *(Option("contrast"), " needs a value to compare with. Give one as "),
            *(Option("reference"), ", or take the heaviest level or the median with "),
            *(Option("reference", True), "."),
        )
    if contrast == "ratio" and not request.output.has_zero:
        raise InputError(
            Option("contrast", "ratio"),
            f" has no meaning for the {request.output.quantity()}, whose zero is arbitrary. Use ",
            *(Option("contrast", "difference"), ", or another ", Option("scale"), "."),
        )
    return contrast == "ratio"


def typical_value(request: Request, axis: Axis) -> float:
    """The heaviest level, or the weighted median; of two middle values, the lower."""
    values, weights = request.all_rows.columns[axis.index], request.all_weights
    weights = np.ones(len(values)) if weights is None else weights
    known = np.isfinite(values) & (weights > 0)
    if not known.any():
        name = axis.column.name
        raise InputError(
            f"Column {name!r} has no observed value to take as the reference. Give one: ",
            *(Option("reference", {name: ...}), "."),
        )
    if axis.column.discrete:
        return float(np.bincount(values[known].astype(np.intp), weights[known]).argmax())
    return float(np.quantile(values[known], 0.5, weights=weights[known], method="inverted_cdf"))


def _is(value: object, flag: bool) -> bool:
    return isinstance(value, bool | np.bool_) and bool(value) == flag


def _two_valued(axis: Axis) -> bool:
    """Whether True and False are values of the feature."""
    column = axis.column
    return column.kind == "logical" or (column.discrete and set(column.levels) == {"FALSE", "TRUE"})


def _point(request: Request, axis: Axis, value: Any) -> float:
    if _is(value, True) and not _two_valued(axis):
        return typical_value(request, axis)
    if (np.iterable(value) and not isinstance(value, str)) or (
        _is(value, False) and not _two_valued(axis)
    ):
        problem = f" takes one value of {axis.column.name!r}, not {value!r}."
        raise InputError(Option("reference"), problem)
    return float(axis.column.encode_values([value])[0])
