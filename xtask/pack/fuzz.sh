#!/bin/sh
# Runs the packed programs on this machine's GPU and its CPU, and prints those that disagree.

cd "$(dirname "$0")" || exit 2
# Batches that load once for each panic are compiled by the driver only the first time.
export WARPLIFT_DEVICE=cuda CUDA_CACHE_MAXSIZE=4000000000
: > verdicts.log

for batch in batches/*; do
    echo "$batch" >&2
    "$batch" | sed "s/^/${batch##*-} /" >> verdicts.log
done

awk '{ count[$3]++ }
    $3 == "MISMATCH" { print; print "  cargo xtask fuzz --seed", $2, "--programs 1 --profile", $1 }
    END { for (verdict in count) print count[verdict], verdict; exit NR == 0 || "MISMATCH" in count }
' verdicts.log
