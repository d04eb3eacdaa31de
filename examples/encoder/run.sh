#!/usr/bin/env bash
source "$(dirname "$0")/../common.sh"

expect 0 python make_data.py

# 1. Write the suites. The config is there already.
expect 0 fairtest init

# 2. Audit both encoders. The raw one blocks the gate, and the normalised one passes.
expect 1 pytest -q suites/
