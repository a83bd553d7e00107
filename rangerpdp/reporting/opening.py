"""The top of the page: how good the model is, what drives it, and what the data bear out."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.estimates import wording
from rangerpdp.estimates.bands import Refits
from rangerpdp.estimates.means import ON_MEAN
from rangerpdp.reporting import sentences
from rangerpdp.reporting.findings import focus_of
from rangerpdp.reporting.material import Material, Section
from rangerpdp.reporting.words import Words, listed

#: The opening figure has panels for this many features at most.
_AT_A_GLANCE = 9
#: A pair is told among the first things if it alone gives this share of the variance.
_MATTERS = 0.005
_FIFTHS = ("Lowest fifth", "Second", "Third", "Fourth", "Highest fifth")


def _track(values: list[float], none: float, *, logs: bool) -> Any:
    """A function from a value to its place along a bar's track, in percent."""
    known = np.array(
        [value for value in (*values, none) if np.isfinite(value) and (value > 0 or not logs)]
    )
    low, high = (np.log if logs else np.asarray)([known.min(), known.max()])

    def place(value: float) -> float:
        at = np.log(max(value, 1e-300)) if logs else value
        return round(float(np.clip(3 + 94 * (at - low) / ((high - low) or 1), 0, 100)), 1)

    return place


class Opening(Material):
    """A method for each of its sections."""

    def good(self) -> Section:
        said, fifths = [], None
        for model, evidence in self.findings.evidence.items():
            who = model or "the model"
            if not evidence.judged:
                said.append(f"How good {who} is cannot be told: {evidence.unjudged}.")
                continue
            words = replace(self.words, output=evidence.judged.output)
            own = self.lines("fifths", model=model)
            said.append(
                sentences.of_accuracy(self.lines("accuracy", model=model).iloc[0], own, words, who)
            )
            fifths = fifths or self._fifths(own, words, who, evidence.judged.rates)
        contests = [sentences.of_contest(row) for _, row in self.lines("contests").iterrows()]
        if self.findings.changes and not contests:
            contests = ["Which model predicts these rows better is unknown."]
        return {"contests": contests, "sentences": said, "fifths": fifths}

    def _fifths(self, rows: pd.DataFrame, words: Words, who: str, rates: bool) -> Section:
        average, span = rows["average"].iloc[0], np.ptp(rows["observed"])
        place = _track([*rows["observed"], *rows["predicted"]], 0, logs=False)
        bars = [
            {
                "name": _FIFTHS[int(row["fifth"]) - 1],
                "bar": sorted((place(0), place(row["observed"]))),
                "mark": place(row["predicted"]),
                "text": words.amount(row["observed"], span),
            }
            for _, row in rows.iterrows()
        ]
        error = "deviance, a measure of misses for rates" if rates else "mean squared miss"
        return {
            "bars": bars,
            "line": place(average),
            "caption": f"The rows in fifths, by what {who} predicted. Bars: the actual "
            f"{words.quantity()}. Dots: the prediction. Line: the average. Error is the {error}.",
            **self.figures.download("fifths"),
        }

    def changed(self) -> Section:
        subjects, table = self.findings.subjects, self.tables["changes"]
        first, means = (
            next(iter(subjects)),
            self.lines("mean_predictions", output=focus_of(subjects)),
        )
        moved = table[table["rms_gap"] > 0]
        clear = moved[moved["rms_gap"] > moved["by_refitting"]]
        unknown = moved["by_refitting"].isna()
        said = [sentences.of_levels(dict(zip(subjects, means["mean"], strict=True)), self.words)]
        if moved.empty:
            said.append("Apart from that, nothing changed: every curve has the same shape.")
        elif unknown.any():
            said.append(
                "Whether the differences below are larger than refitting alone gives is unknown, "
                "since not every model could be refitted on its own training rows."
            )
        elif clear.empty:
            said.append("Apart from that, no curve differs by more than refitting alone can give.")
        shown = (moved if clear.empty else clear).head(
            len(self.findings.features) if len(clear) else 3
        )
        items = [sentences.of_change(row, first, self.words) for _, row in shown.iterrows()]
        return {"sentences": said, "items": items, **self.figures.download("changes")}

    def _head(self, row: Any) -> Section:
        name, between = self.words.names.of(row["feature"]), self.words.between(row)
        return {"name": name, "between": between, "note": row.get("model", "")}

    def drivers(self) -> Section:
        table, words, none = self.tables["summary"], self.words, float(self.findings.ratio)
        numbers = table.filter(["estimate", "lower", "upper"]).to_numpy(float)
        place = _track(list(numbers.ravel()), none, logs=words.ratio)
        span, bars = table["estimate"].abs().max() / 3, []
        for _, row in table.iterrows():
            bar = self._head(row)
            bar["bar"] = sorted((place(none), place(row["estimate"])))
            bar["text"] = words.change(row["estimate"], span)
            if pd.notna(row.get("lower")):
                bar["range"] = place(row["lower"]), place(row["upper"])
                bar["text"] += f" ({words.range_of(row['lower'], row['upper'], span)})"
            bars.append(bar)
        lead = next(iter(self.findings.features.values())).lead
        band = lead.curve.band
        every = [effect.estimates for effect in self.findings.effects.values()][:_AT_A_GLANCE]
        shown = listed([words.names.of(means.features[0].name) for means in every])
        alt = f"The curves of {shown}, in a panel each on one axis."
        return {
            "bars": bars,
            "line": place(none),
            "band": f"{band.level:.0%} of {len(band.curves)} refits"
            if isinstance(band, Refits)
            else None,
            "figure": self.figures.panels(every, alt),
            "centred": next(iter(every[0].parts.values())).centring == ON_MEAN,
            "rows": wording.rows(lead.curve.provenance),
            **self.figures.download("summary"),
        }

    def borne(self) -> Section:
        table, words, none = self.lines("evidence"), self.words, float(self.findings.ratio)
        whys = {
            m: e.uncorrected or e.unjudged
            for m, e in self.findings.evidence.items()
            if not (e.curves or e.refused)
        }
        said = [
            f"{f'For {m}, t' if m else 'T'}his cannot be checked: {why}."
            for m, why in whys.items()
            if why
        ]
        if table.empty:
            return {"sentences": said, "bars": []}
        if "model" in table:  # the detail has the other models
            table = table[table["model"] == table["model"].iloc[0]]
        numbers = table.reindex(columns=["estimate", "lower", "upper"]).to_numpy(float)
        place, bars = _track(list(numbers.ravel()), none, logs=words.ratio), []
        span = self.tables["summary"]["estimate"].abs().max() / 3
        for _, row in table.iterrows():
            bar = self._head(row) | {
                "verdict": sentences.of_verdict(row["verdict"]),
                "sure": row["verdict"] == "borne out",
            }
            if pd.notna(row.get("estimate")):
                bar |= {
                    "range": (place(row["lower"]), place(row["upper"])),
                    "mark": place(row["estimate"]),
                }
                bar["text"] = words.range_of(row["lower"], row["upper"], span)
            bars.append(bar)
        model = table["model"].iloc[0] if "model" in table else ""
        count = len(self.findings.subjects[model].model.features)
        return {
            "sentences": said,
            "bars": bars,
            "line": place(none),
            "count": count,
            **self.figures.download("evidence"),
        }

    def story(self, model: str) -> Section:
        explained, who = self.lines("explained", model=model), model or "the model"
        said = "There are too few rows to say how much of the model its curves account for."
        if len(explained):
            said = sentences.of_explained(explained["explained"].iloc[0], self.findings.ratio, who)
        pairs, items = self.lines("pairs", model=model), []
        if len(pairs):
            for _, rows in pairs[pairs["share"] >= _MATTERS].groupby(
                ["feature", "feature2"], sort=False
            ):
                items.append(sentences.of_pair(rows, self.words))
        groups, found = (
            self._widest(self.lines(name, model=model)) for name in ("groups", "subgroups")
        )
        items = [*groups, *items[:1], *found, *items[1:]][
            : 2 if len(self.findings.subjects) == 1 else 1
        ]
        return {"sentence": said, "items": items}

    def _widest(self, parts: pd.DataFrame) -> list[str]:
        """The sentence on the feature whose change differs most between its parts, if any."""
        if parts.empty:
            return []
        sizes = np.log(parts["estimate"]) if self.findings.ratio else parts["estimate"]
        widest = pd.Series(sizes).groupby(parts["feature"]).agg(np.ptp).idxmax()
        return [sentences.of_parts(parts[parts["feature"] == widest], self.words)]
