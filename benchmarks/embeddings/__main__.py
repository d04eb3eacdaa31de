"""`python -m benchmarks.embeddings COMMAND`."""

import argparse
import sys

from benchmarks.embeddings import (
    balancing,
    error_rates,
    false_alarms,
    sample_size,
    scaling,
    speed,
    tied_modes,
)

COMMANDS = {
    module.__name__.rpartition(".")[2].replace("_", "-"): module
    for module in (error_rates, tied_modes, false_alarms, sample_size, speed, scaling, balancing)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.embeddings")
    parser.add_argument("command", choices=COMMANDS)
    command = parser.parse_args(sys.argv[1:2]).command
    del sys.argv[1]
    COMMANDS[command].main()
