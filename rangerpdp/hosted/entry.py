"""The one function that R calls. Errors, warnings and interrupts go back as values."""

from __future__ import annotations

import os
import sys
import warnings
from typing import Any

from rangerpdp.bridge.host import as_guest
from rangerpdp.bridge.session import call
from rangerpdp.errors import RangerPDPError, RangerPDPWarning
from rangerpdp.hosted.actions import ACTIONS
from rangerpdp.hosted.arguments import take
from rangerpdp.hosted.messages import condition


def run(action: str, libraries: str) -> None:
    """Act on the request in the exchange, and leave the answer there."""
    os.environ["R_LIBS"] = libraries  # a worker's R has to find the packages that the host does
    answer: dict[str, Any]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RangerPDPWarning)
        try:
            with as_guest():
                answer = {"value": ACTIONS[action](**take("request"))}
        except (RangerPDPError, OSError) as problem:
            answer = {"error": condition(problem)}
        except KeyboardInterrupt:
            answer = {"interrupted": True}
        finally:
            _end_workers()
    ours = [str(w.message) for w in caught if issubclass(w.category, RangerPDPWarning)]
    with as_guest():
        call("exchange_give", answer | {"warnings": list(dict.fromkeys(ours))})


def _end_workers() -> None:
    """joblib keeps its workers until Python exits, which under R it never does.

    They would outlive R by five minutes, and hold up whatever reads its output.
    """
    pools = sys.modules.get("joblib.externals.loky.reusable_executor")
    if pools and hasattr(pool := pools._executor, "terminate"):
        pool.terminate(kill_workers=True)
        vars(pools)["_executor"] = None
