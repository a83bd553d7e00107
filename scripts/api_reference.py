"""Write docs/api.md from the docstrings: python scripts/api_reference.py"""

import inspect
import re
from pathlib import Path

import rangerpdp as rp
from rangerpdp.effects.options import Options
from rangerpdp.results.base import Result

SECTIONS = {
    "Models": "fit_ranger fit_gbm fit_r load_model from_r from_python from_function "
    "restore_model set_seed r_sample r_data Model",
    "Effects": "partial_dependence corrected ice main_effects ale subgroups interactions "
    "importance profile distill compare report explore",
    "Results": "Effect Ice MainEffects Subgroups Ranking Distilled",
}
METHODS = {
    "Model": "predict save to_r",
    "Result": "to_r",
    "Effect": "plot perspective centered",
    "Ice": "plot mean derivative",
    "MainEffects": "plot centered",
    "Subgroups": "",
    "Ranking": "plot pooled",
    "Distilled": "plot predict",
}


def markdown(thing):
    """A NumPy-style docstring, with its entries as a list."""
    text, *parts = re.split(r"\n(\w+)\n-{4,}\n", inspect.getdoc(thing))
    blocks = [text.strip()]
    for heading, body in zip(parts[::2], parts[1::2], strict=True):
        if heading == "Examples":
            blocks.append(f"```pycon\n{body.strip()}\n```")
            continue
        entries = []
        for head, rest in re.findall(r"^(\S.*)((?:\n    .*)*)", body, re.M):
            name, _, kind = head.partition(" : ")
            entries.append(f"- `{name}`{f' ({kind})' if kind else ''}: {' '.join(rest.split())}")
        title = "" if heading == "Parameters" else f"{heading}:\n\n"
        blocks.append(title + "\n".join(entry.rstrip(": ") for entry in entries))
    return "\n\n".join(blocks)


def signature(function):
    parameters = inspect.signature(inspect.unwrap(function)).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return str(inspect.Signature(bare))


def entry(name, thing):
    if not inspect.isclass(thing):
        return f"### {name}\n\n`{name}{signature(thing)}`\n\n{markdown(thing)}"
    methods = [entry(f"{name}.{m}", getattr(thing, m)) for m in METHODS[name].split()]
    return "\n\n".join([f"### {name}\n\n{markdown(thing)}", *methods])


def page():
    blocks = ["# API reference", "Written from the docstrings by `scripts/api_reference.py`."]
    for title, names in SECTIONS.items():
        blocks.append(f"## {title}")
        if title == "Effects":
            blocks.append(f"### Common options\n\n{markdown(Options)}")
        if title == "Results":
            blocks.append(entry("Result", Result))
        blocks += [entry(name, getattr(rp, name)) for name in names.split()]
    errors = [name for name in rp.__all__ if name.endswith(("Error", "Warning"))]
    blocks.append("## Errors and warnings")
    blocks.append("\n".join(f"- `{name}`: {getattr(rp, name).__doc__}" for name in errors))
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    (Path(__file__).parents[1] / "docs" / "api.md").write_text(page(), "utf-8")
