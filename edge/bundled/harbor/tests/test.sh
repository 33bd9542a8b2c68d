#!/bin/sh
results="${1:-/work/results}" logs="${2:-/logs/verifier}"
mkdir -p "$logs"
echo 0 > "$logs/reward.txt"
python "$(dirname "$0")/verify.py" "$results" "$logs"
