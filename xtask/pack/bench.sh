#!/bin/sh
# Checks and times the benchmark on this machine's GPU, beside NVIDIA's code.
# Usage: ./bench.sh [--tiny] [FILTER]

cd "$(dirname "$0")" || exit 2
# The simulator must never stand in here.
export WARPLIFT_DEVICE=cuda
status=0

nvidia-smi --query-gpu=name,compute_cap,driver_version --format=csv,noheader 2>/dev/null
for program in bench/*; do
    echo
    timeout 300 "$program" --nvidia nvidia "$@" || { echo "$program failed"; status=1; }
done
exit "$status"
