"""The reference names every key, check, option and public name, and no key that is gone."""

import re
from pathlib import Path

import pytest

import fairtest
from fairtest.cli.main import main
from fairtest.config import make_config
from fairtest.core.check import CHECKS
from fairtest.core.metrics import METRICS
from fairtest.plugin import __all__ as plugin_names
from tests.released.surface import config_keys, signatures

PAGE = (Path(__file__).parent.parent / "docs" / "reference.md").read_text()
SECTIONS = {
    heading.strip("`[]"): text
    for heading, text in re.findall(r"^## (.*)\n((?:(?!## ).*\n)*)", PAGE, re.MULTILINE)
}
# How a threshold for each group is held; users write the groups beside `by`.
INTERNAL = {"given_limits", "models.threshold.groups"}
KEYS = {
    key.replace("of_class", "class"): default  # a keyword of Python, so the field has another name
    for key, default in config_keys().items()
    if key not in INTERNAL
}


def words_of_code(text):
    return {word for code in re.findall(r"`(.+?)`", text) for word in re.findall(r"[\w-]+", code)}


def rows(section):
    """The names in each row's first cell, and its second cell."""
    cells = re.findall(r"^\| (`.*?) \|(.*?)\|", SECTIONS[section], re.MULTILINE)
    return [(name, second.strip()) for first, second in cells for name in words_of_code(first)]


def test_every_key_is_in_its_section():
    paths = [key.split(".") for key in KEYS]
    assert {path[0] for path in paths} <= SECTIONS.keys()
    assert [p for p in paths if p[1:] and p[-1] not in words_of_code(SECTIONS[p[0]])] == []


@pytest.mark.parametrize("table", sorted({key.partition(".")[0] for key in KEYS}))
def test_every_listed_key_exists_and_has_its_default(table):
    for key, cell in rows(table):
        default = KEYS[f"{table}.{key}"]
        if re.fullmatch(r"[\d.]+", default or "") and "| Default |" in SECTIONS[table]:
            assert float(cell) == float(default), key


def test_every_check_has_its_default_limit():
    limits, listed = make_config({}).limits, dict(rows("limits"))
    named = words_of_code(SECTIONS["limits"])
    assert METRICS.keys() <= named
    for name, check in CHECKS.items():
        cell = listed.get(name, "none" if check.metric in METRICS else None)
        assert cell is not None, name
        stated = {"none": None, "`regression_margin`": make_config({}).gate.regression_margin}
        assert limits[name] == (stated[cell] if cell in stated else float(cell)), name


def test_the_public_names_are_all_there_and_no_others():
    public = {name for name in signatures() if name.startswith("fairtest.strategies.")}
    names = {name.rpartition(".")[2] for name in public} | {"strategies", *fairtest.__all__}
    fixtures = {name for name in plugin_names if name.startswith("fairtest_")}
    assert {name for name, _ in rows("Public names")} == names | fixtures


def test_every_option_of_pytest_is_there_and_no_other(project):
    options = r"--fairtest-[\w-]+"
    shown = re.findall(options, project.runpytest("--help").stdout.str())
    assert set(shown) == set(re.findall(options, SECTIONS["Options"]))


def test_every_command_is_there_with_its_options(capsys):
    def shown(*command):
        with pytest.raises(SystemExit):
            main([*command, "--help"])
        return capsys.readouterr().out

    listed = dict(re.findall(r"^\| \[`fairtest (\w+).*?\|(.*?)\|", PAGE, re.MULTILINE))
    assert listed.keys() == set(re.search(r"\{(.+?)\}", shown())[1].split(","))
    for command, cell in listed.items():
        options = set(re.findall(r"--[a-z][\w-]+", shown(command)))
        assert options - {"--help"} == words_of_code(cell), command
