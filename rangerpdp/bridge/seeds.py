"""R's random stream."""

from __future__ import annotations

from typing import Any

import numpy as np

from rangerpdp.bridge.session import call
from rangerpdp.data.frames import Ints
from rangerpdp.errors import InputError, whole_number

MAX_SEED = 2**31 - 1


def check_seed(seed: Any) -> int:
    """Return `seed` if R takes it."""
    checked = whole_number("seed", seed, least=0)
    if checked > MAX_SEED:
        raise InputError(f"seed must be at most {MAX_SEED}, R's largest integer; got {seed}.")
    return checked


def set_seed(seed: int) -> None:
    """Call R's `set.seed`. Fits without a `seed` of their own draw from this stream.

    Parameters
    ----------
    seed : int
        From 0 to 2**31 - 1.
    """
    call("set_seed", check_seed(seed), draws=True)


def r_sample(n: int, size: int, *, seed: int) -> Ints:
    """The rows of R's `set.seed(seed); sample(n, size)`, counted from 0, for `data.iloc`.

    It reproduces a training split that was made in R, and leaves R's stream as it was.

    Parameters
    ----------
    n, size : int
        How many rows there are, and how many to draw without replacement.
    seed : int

    Examples
    --------
    >>> import rangerpdp as rp
    >>> rp.r_sample(506, 253, seed=1)[:3].tolist()
    [504, 323, 166]
    """
    rows = call("draw_rows", whole_number("n", n), whole_number("size", size), check_seed(seed))
    return np.asarray(rows - 1, dtype=np.intp)
