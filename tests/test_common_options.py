"""`Options` declares the common options. The command line and R's manual have to follow it.

That R's functions have the same arguments and defaults is tested with R, in test_hosted.py.
"""

import inspect
import re

import pytest
import typer.main
from helpers import ROOT

import rangerpdp as rp
from rangerpdp.cli.commands import app
from rangerpdp.effects.options import Options

#: By option: the line with its type, and its description.
HELP = dict(re.findall(r"^(\w+) : (.*(?:\n .*)*)", inspect.getdoc(Options), re.MULTILINE))
COMMANDS = typer.main.get_command(app).commands
#: The shell always shows progress, and a report chooses its own grids.
NO_FLAG = {
    "pd": {"progress"},
    "report": {"progress", "grid"},
    "distill": {"progress", "grid", "grid_size"},
}


def promised(name):
    """The values that an option's help names, and its default if that is a number."""
    text = " ".join(HELP[name].split())
    return re.findall(r'"(\w+)"', text) + re.findall(r"(\d+) by default", text)


def test_each_option_has_its_help():
    assert list(HELP) == list(Options.__annotations__)


@pytest.mark.parametrize("command", NO_FLAG)
def test_each_option_has_a_flag_that_names_its_values(command):
    flags = {flag.name: flag for flag in COMMANDS[command].params}
    assert HELP.keys() - flags.keys() == NO_FLAG[command]
    # The shell's seed also serves the fit, and is 1.
    for name in HELP.keys() - NO_FLAG[command] - {"data", "seed"}:
        said = f"{flags[name].metavar} {flags[name].help}"
        assert flags[name].default is None, name
        assert [value for value in promised(name) if value not in said] == [], name


@pytest.mark.parametrize(
    "function", [rp.partial_dependence, rp.corrected, rp.ice, rp.ale, rp.subgroups]
)
def test_the_shell_reaches_every_argument_of_an_effect(function):
    flags = {flag.name for flag in COMMANDS["pd"].params}
    lacking = inspect.signature(function).parameters.keys() - flags
    assert lacking <= {"features", "progress", "estimator", "center_at"}


def test_rs_manual_names_each_option_and_its_values():
    page = (ROOT / "r" / "man" / "rp_dependence.Rd").read_text()
    items = re.findall(r"\\item\{([\w, ]+)\}\{(.*?)\}\n(?:\n|\})", page, re.DOTALL)
    said = {name: text for names, text in items for name in names.split(", ")}
    for name in HELP:
        assert [value for value in promised(name) if value not in said[name]] == [], name
