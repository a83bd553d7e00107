"""The rest of the page: each feature in turn, interactions and importance."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from rangerpdp.estimates import wording
from rangerpdp.estimates.contrast import cut_to
from rangerpdp.reporting import sentences
from rangerpdp.reporting.findings import InModel
from rangerpdp.reporting.material import Material, Section
from rangerpdp.reporting.story import Pair
from rangerpdp.reporting.tables import pair_name, sheet
from rangerpdp.reporting.words import listed


class Detail(Material):
    """A method for each kind of its sections."""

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
