#!/usr/bin/env bash
source "$(dirname "$0")/../common.sh"

expect 0 python make_data.py

# 1. Draft the config, and state the deployed threshold.
expect 0 fairtest init predictions.csv
expect 0 sed -i.draft 's/^# threshold = 0.5/threshold = 0.5/' fairtest.toml

# 2. See what the data can show.
expect 0 fairtest plan --write

# 3. Audit. The gate blocks.
expect 1 pytest -q suites/

# 4. Mend. The gate accepts a threshold for each sex.
expect 0 fairtest mend --write

# 5. Audit the next release against the mended one.
cat next-release.toml >>fairtest.toml
expect 0 pytest -q suites/
