"""Importance as the standard deviation of a feature's partial dependence over the rows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from rangerpdp.data.frames import Floats
from rangerpdp.data.grids import Axis
from rangerpdp.effects.request import Request
from rangerpdp.io.progress import progress_bar


def spreads(request: Request, axes: Sequence[Axis], apart: bool) -> Floats:
    """Features by labels; pooled into one column unless `apart`."""
    variances = []
    with progress_bar("Importance", request.options.get("progress")) as tick:
        curves = request.means([[axis] for axis in axes], tick)
        for axis, curve in zip(axes, curves, strict=True):
            nearest = axis.nearest(request.rows.columns[axis.index])
            mass = np.bincount(nearest + 1, request.weights, len(axis) + 1)[1:] + 1e-300
            deviations = curve - np.average(curve, axis=0, weights=mass)
            variances.append(np.average(deviations**2, axis=0, weights=mass))
    return np.sqrt(variances if apart else np.mean(variances, axis=1, keepdims=True))
