"""The checks on prompts, on synthetic models whose biases are planted.

python -m benchmarks.few_shot COMMAND [--runs N] [--only TEXT] [--design NAME] [--check TEXT]
"""

import argparse

from benchmarks.few_shot import early_stops, error_rates, mend, order, power, swaps

COMMANDS = {
    "error-rates": error_rates,
    "power": power,
    "early-stops": early_stops,
    "swaps": swaps,
    "order": order,
    "mend": mend,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks.few_shot")
commands = parser.add_subparsers(required=True)
for name, module in COMMANDS.items():
    command = commands.add_parser(name, help=module.__doc__)
    command.set_defaults(main=module.main)
    command.add_argument("--runs", type=int, default=200)
    command.add_argument("--only", default="", help="run the scenarios whose name matches this")
    if module in (error_rates, power):
        command.add_argument("--check", default="", help="run the checks whose name holds this")
        command.add_argument("--design", choices=["adaptive", "paper"], default="adaptive")
options = parser.parse_args()
options.main(options)
