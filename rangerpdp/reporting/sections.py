"""The findings as the sentences, bars and figures that the page's template lays out."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.bridge.forks import on_all_cores
from rangerpdp.errors import RangerPDPWarning, silenced
from rangerpdp.estimates import wording
from rangerpdp.estimates.bands import Refits
from rangerpdp.estimates.contrast import cut_to
from rangerpdp.estimates.means import ON_MEAN
from rangerpdp.plots.look import Names
from rangerpdp.reporting import sentences
from rangerpdp.reporting.figures import Figures
from rangerpdp.reporting.findings import Findings, InModel, focus_of
from rangerpdp.reporting.story import Pair
from rangerpdp.reporting.tables import pair_name, sheet
from rangerpdp.reporting.words import Words, listed

#: The opening figure has panels for this many features at most.
_AT_A_GLANCE = 9
#: A pair is told among the first things if it alone gives this share of the variance.
_MATTERS = 0.005
_FIFTHS = ("Lowest fifth", "Second", "Third", "Fourth", "Highest fifth")
Section = dict[str, Any]


def sections_of(
    findings: Findings, tables: Mapping[str, pd.DataFrame], names: Names, labels: Mapping[Any, str]
) -> Section:
    """The template's variables for everything that was found."""
    words = Words(findings.first.request.output, focus_of(findings.subjects), names, findings.ratio)
    page = _Sections(findings, tables, words, Figures(tables, words, labels))
    threads = findings.first.request.options.get("threads")
    with silenced(RangerPDPWarning):  # a figure on a page is never too small: it grows
        return {
            "quantity": words.quantity(),
            "points": words.factor == 100 and not findings.ratio,
            "ratio": findings.ratio,
            "good": page.good(),
            "changed": page.changed() if findings.changes else None,
            "drivers": page.drivers(),
            "borne": page.borne(),
            "story": [page.story(model) for model in findings.subjects],
            "features": list(on_all_cores(page.feature, list(findings.features), threads)),
            "interactions": [
                page.interactions(model)
                for model, story in findings.stories.items()
                if story.strengths
            ],
            "importance": page.importance(),
        }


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


@dataclass(frozen=True)
class _Sections:
    findings: Findings
    tables: Mapping[str, pd.DataFrame]
    words: Words
    figures: Figures

    def lines(self, name: str, **keys: Any) -> pd.DataFrame:
        """The lines of a table that have these values. With one model, there is no such column."""
        table = self.tables.get(name, pd.DataFrame())
        for key, value in keys.items():
            table = table[table[key] == value] if key in table else table
        return table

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

    def feature(self, name: str) -> Section:
        found = self.findings.features[name]
        parts = [
            part
            for model, own in found.details.items()
            for part in self._in_model(name, model, own)
        ]
        if found.fit:
            lead, table = found.lead, f"observed_{name}"
            label = lead.curve.provenance.output.labels[lead.span.label]
            key = lead.curve.features[0].key
            said = "The crosses are what was observed, beside the predictions for the same rows. "
            said += "Those rows differ in other features too, so this is not its effect alone."
            for model in self.findings.subjects:
                rows = self.lines(table, model=model, output=label)
                if len(rows) and key != "observed":
                    said += (
                        f" {model}:" * bool(model)
                        + " "
                        + sentences.of_fit(rows, name, key, self.words)
                    )
            figure = self.figures.levels(found.fit.estimates, said, table)
            parts.append({"title": "Predicted against observed", "text": said, "figure": figure})
        return {"name": self.words.names.of(name), "parts": parts}

    def _in_model(self, name: str, model: str, own: InModel) -> list[Section]:
        keys, words = {"feature": name, "model": model}, self.words
        within = f", in {model}" * bool(model)
        sizes, curve = self.lines("summary", **keys), own.curve
        said = [sentences.of_size(row, words) for _, row in sizes.iterrows()]
        said += [
            sentences.of_rows(row, words) for _, row in self.lines("single_rows", **keys).iterrows()
        ]
        if curve.support is not None:
            said.append(sentences.of_support(curve.features[0].axis, curve.support[0]))
        text = " ".join(filter(None, said))
        figure = self.figures.changes(curve, own.span, text, f"curve_{name}", own.ice)
        figure["caption"] = (
            f"Thin lines: single rows, up to 200 of {wording.rows(own.ice.provenance)}."
        )
        parts: list[Section] = [
            {"title": f"What the model does{within}", "text": text, "figure": figure}
        ]
        if corrected := self.findings.evidence[model].curves.get(name):
            row = self.lines("evidence", **keys).iloc[0]
            text = sentences.of_evidence(row, words)
            figure = self.figures.changes(
                corrected, own.span, text, sheet(self.findings, model, f"corrected_{name}")
            )
            figure["caption"] = (
                f"From {wording.rows(corrected.provenance)}. Dotted, or crosses: the model."
            )
            parts.append({"title": f"What the data say{within}", "text": text, "figure": figure})
        if own.subgroups:
            text = sentences.of_parts(self.lines("subgroups", **keys), words)
            figure = self.figures.changes(
                own.subgroups.estimates,
                own.span,
                text,
                sheet(self.findings, model, f"subgroups_{name}"),
            )
            parts.append({"title": f"Subgroups{within}", "text": text, "figure": figure})
        if len(groups := self.lines("groups", **keys)):
            parts.append(
                {
                    "title": f"By group{within}",
                    "text": sentences.of_parts(groups, words),
                    "figure": None,
                }
            )
        return parts

    def interactions(self, model: str) -> Section:
        story, within = self.findings.stories[model], f" in {model}" * bool(model)
        assert story.strengths is not None
        table = sheet(self.findings, model, "interactions")
        bars = self.figures.bars(story.strengths, "Bars of the strength of interactions.", table, 6)
        return {
            "name": f"Features that act together{within}",
            "figure": bars,
            "parts": [self._pair(model, pair) for pair in story.pairs],
        }

    def _pair(self, model: str, pair: Pair) -> Section:
        first, second = pair.surface.features
        text = sentences.of_pair(
            self.lines("pairs", model=model, feature=first.name, feature2=second.name), self.words
        )
        told = replace(second.axis, values=second.axis.values[np.unique(pair.where)])
        lines = cut_to(pair.surface, [first.axis, told])
        figure = self.figures.changes(
            lines, pair.span, text, sheet(self.findings, model, pair_name(pair))
        )
        title = " and ".join(map(self.words.names.of, (first.name, second.name)))
        return {"title": title, "text": text, "figure": figure}

    def importance(self) -> Section:
        ranking = self.findings.ranking
        leaders = listed(
            [
                self.words.names.of(name)
                for name in ranking.data["feature"].drop_duplicates().head(3)
            ]
        )
        alt = f"Bars of {ranking.label}. The leading features are {leaders}."
        return {"leaders": leaders, "figure": self.figures.bars(ranking, alt, "importance", 20)}
