"""`fairtest plan`: its options, and which of its uses they ask for."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from fairtest.checks.power.null_models import Expected
from fairtest.checks.power.population import MOST_PATIENTS, Population
from fairtest.cli import planning
from fairtest.config import Config, make_config, read_config
from fairtest.core.errors import InputError
from fairtest.gate.power.own_checks import own_checks_known

CONFIG = Path("fairtest.toml")
CANNOT_PASS = 1


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--write", action="store_true", help="write the bounds under which a fair model passes"
    )
    parser.add_argument(
        "--config", "--fairtest-config", type=Path, metavar="FILE", help=f"default: {CONFIG}"
    )
    parser.add_argument(
        "--model", action="append", default=[], metavar="NAME", help="as for pytest; not called"
    )
    assumed = parser.add_argument_group("for a model whose scores are not stored")
    assumed.add_argument("--sensitivity", type=_share, metavar="SHARE", help="default: 0.8")
    assumed.add_argument("--specificity", type=_share, metavar="SHARE", help="default: 0.8")
    future = parser.add_argument_group("for a test set that is yet to be collected")
    future.add_argument("--prevalence", type=_share, metavar="SHARE")
    future.add_argument(
        "--shares",
        type=_attribute,
        action="append",
        default=[],
        metavar="SHARES",
        help="of one attribute's groups: 0.7,0.2,0.1 or F=0.45,M=0.55 (default: two equal groups)",
    )
    future.add_argument("--patients", type=_count, metavar="N", help="default: as many as needed")
    future.add_argument("--limit", type=_share, help="for the gaps in J, TPR and FPR")


def run(options: Namespace) -> int:
    _refuse_mistakes(options)
    path = options.config or CONFIG
    expected = Expected(options.sensitivity, options.specificity)
    has_config = options.config or path.exists()
    config = read_config(path, checks_to_come=True) if has_config else make_config({})
    with own_checks_known(config):
        if options.prevalence:
            _show(_sizing(options, config, expected))
            return 0
        if not options.write:
            _show(planning.power_lines(config, options.model, expected))
            return 0
        lines, can_pass = planning.write_plan(path, config, options.model, expected)
        _show(lines)
        return 0 if can_pass else CANNOT_PASS


def _sizing(options: Namespace, config: Config, expected: Expected) -> list[str]:
    if (options.patients or 0) > MOST_PATIENTS:
        raise InputError(f"--patients may be at most {MOST_PATIENTS:,}.")
    given = options.shares or [{"A": 0.5, "B": 0.5}]
    names = [f"attribute {n}" for n in range(1, len(given) + 1)] if given[1:] else ["group"]
    population = Population(options.prevalence, dict(zip(names, given, strict=True)))
    config = population.config(config, options.limit)
    return planning.sizing_lines(population, options.patients, config, options.model, expected)


def _refuse_mistakes(options: Namespace) -> None:
    if options.prevalence:
        if options.write:
            raise InputError("--write needs the real table. Leave out --prevalence.")
    elif options.shares or options.patients or options.limit:
        raise InputError(
            "--shares, --patients and --limit describe a test set that is yet to be collected. "
            "Give its --prevalence too."
        )
    elif not (options.config or CONFIG.exists()):
        raise InputError(
            f"There is no {CONFIG} here. Draft one with `fairtest init TABLE` or, to size a test "
            "set that you have yet to collect, run `fairtest plan --prevalence 0.1`."
        )
    if (options.sensitivity or 0.8) + (options.specificity or 0.8) <= 1.2:
        raise InputError("That sensitivity and specificity are little better than chance.")


def _show(lines: list[str]) -> None:
    for line in lines:
        print(line)


def _number(text: str) -> float:
    try:
        return float(text.strip().removesuffix("%")) / (100 if "%" in text else 1)
    except ValueError:
        return math.nan


def _share(text: str) -> float:
    if not 0 < _number(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not between 0 and 1. For 10%, write 0.1")
    return _number(text)


def _count(text: str) -> int:
    digits = text.replace(",", "").replace("_", "")
    if not digits.isdecimal() or int(digits) < 20:
        raise ArgumentTypeError(f"{text!r} is not a whole number of 20 or more")
    return int(digits)


def _attribute(text: str) -> dict[str, float]:
    parts = [part.rpartition("=") for part in text.split(",")]
    shares = {
        name.strip() or chr(ord("A") + place): _share(share)
        for place, (name, _, share) in enumerate(parts[:26])
    }
    if len(shares) != len(parts) or not math.isclose(sum(shares.values()), 1, abs_tol=0.025):
        raise ArgumentTypeError(
            f"{text!r} must be the shares of 2 to 26 groups, and add up to 1, such as 0.7,0.2,0.1"
        )
    return shares
