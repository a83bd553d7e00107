"""The findings as the sentences, bars and figures that the page's template lays out."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pandas as pd

from rangerpdp.bridge.forks import on_all_cores
from rangerpdp.errors import RangerPDPWarning, silenced
from rangerpdp.plots.look import Names
from rangerpdp.reporting.detail import Detail
from rangerpdp.reporting.figures import Figures
from rangerpdp.reporting.findings import Findings, focus_of
from rangerpdp.reporting.material import Section
from rangerpdp.reporting.opening import Opening
from rangerpdp.reporting.words import Words


def sections_of(
    findings: Findings, tables: Mapping[str, pd.DataFrame], names: Names, labels: Mapping[Any, str]
) -> Section:
    """The template's variables for everything that was found."""
    words = Words(findings.first.request.output, focus_of(findings.subjects), names, findings.ratio)
    material = findings, tables, words, Figures(tables, words, labels)
    opening, detail = Opening(*material), Detail(*material)
    threads = findings.first.request.options.get("threads")
    with silenced(RangerPDPWarning):  # a figure on a page is never too small: it grows
        return {
            "quantity": words.quantity(),
            "points": words.factor == 100 and not findings.ratio,
            "ratio": findings.ratio,
            "good": opening.good(),
            "changed": opening.changed() if findings.changes else None,
            "drivers": opening.drivers(),
            "borne": opening.borne(),
            "story": [opening.story(model) for model in findings.subjects],
            "features": list(on_all_cores(detail.feature, list(findings.features), threads)),
            "interactions": [
                detail.interactions(model)
                for model, story in findings.stories.items()
                if story.strengths
            ],
            "importance": detail.importance(),
        }
