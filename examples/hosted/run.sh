#!/usr/bin/env bash
source "$(dirname "$0")/../common.sh"

expect 0 python make_data.py

# 1. Write the suites. The config is there already.
expect 0 fairtest init

# 2. See the cost and one request. Nothing is sent, and a plan always exits 1.
expect 1 python server.py pytest suites/ --fairtest-plan -v

# 3. Audit. The gate blocks.
expect 1 python server.py pytest -q suites/ --fairtest-cases=cases.jsonl

# 4. Read the notes that were missed.
expect 0 python missed.py
