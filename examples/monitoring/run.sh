#!/usr/bin/env bash
source "$(dirname "$0")/../common.sh"

expect 0 python make_data.py

# 1. After six months there is no alarm.
expect 0 fairtest monitor six-months.csv

# 2. After twelve, there is one.
expect 1 fairtest monitor twelve-months.csv
