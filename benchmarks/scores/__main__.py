"""The benchmarks of the checks on scores. Each exits 1 if it misses its goal."""

import argparse
from functools import partial

from benchmarks.scores import (
    declines,
    explanations,
    false_alarms,
    gaps,
    kinds,
    kinds_speed,
    other_metrics,
    scaling,
    slice_speed,
    speed,
    stresses,
)
from benchmarks.simulation import report

SIMULATIONS = {
    "gaps": (partial(report, gaps.SCENARIOS), 200, gaps),
    "stresses": (partial(report, stresses.SCENARIOS), 600, stresses),
    "other-metrics": (partial(report, other_metrics.SCENARIOS), 200, other_metrics),
    "kinds": (kinds.main, 400, kinds),
    "declines": (declines.main, 200, declines),
    "false-alarms": (false_alarms.main, 200, false_alarms),
    "explanations": (explanations.main, 200, explanations),
}
TIMINGS = {
    "speed": speed,
    "kinds-speed": kinds_speed,
    "slice-speed": slice_speed,
    "scaling": scaling,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scores", description=__doc__)
    commands = parser.add_subparsers(required=True)
    for name, (run, runs, module) in SIMULATIONS.items():
        command = commands.add_parser(name, help=module.__doc__.splitlines()[0])
        command.add_argument("--runs", type=int, default=runs)
        command.add_argument("--only", default="", help="the scenarios whose name holds this text")
        command.set_defaults(run=run)
    for name, module in TIMINGS.items():
        commands.add_parser(name, help=module.__doc__.splitlines()[0]).set_defaults(run=module.main)
    options = vars(parser.parse_args())
    options.pop("run")(**options)


if __name__ == "__main__":
    main()
