#!/bin/sh
# Runs the packed tests on this machine's GPU, and prints a table.
# Usage: ./run.sh [FILTER]    What each failing test printed goes to failures.log.

cd "$(dirname "$0")" || exit 2
tar -xzf tests.tar.gz || exit 2
# The simulator must never stand in here.
export WARPLIFT_DEVICE=cuda
limit=300
passed=0 failed=0 ignored=0 skipped=0
: > failures.log

nvidia-smi --query-gpu=name,compute_cap,driver_version --format=csv,noheader 2>/dev/null
printf '%-8s %8s  %-16s %s\n' RESULT MS SUITE TEST
for suite in tests/*; do
    listing=$("$suite" --list -q ${1:+"$1"}) || exit 2
    for name in $(echo "$listing" | sed -n 's/: test$//p'); do
        start=$(date +%s%N)
        # A kernel's panic leaves the driver unusable for the rest of its process.
        output=$(timeout "$limit" "$suite" --exact "$name" --show-output 2>&1)
        case $?:$output in
            0:*"skipped: "*) result=skipped skipped=$((skipped + 1)) ;;
            0:*"test result: ok. 1 passed"*) result=ok passed=$((passed + 1)) ;;
            0:*"0 failed; 1 ignored"*) result=ignored ignored=$((ignored + 1)) ;;
            124:*) result=TIMEOUT ;;
            *) result=FAILED ;;
        esac
        case $result in TIMEOUT | FAILED)
            failed=$((failed + 1))
            printf '==== %s %s\n%s\n' "$suite" "$name" "$output" >> failures.log ;;
        esac
        printf '%-8s %8d  %-16s %s\n' \
            "$result" $((($(date +%s%N) - start) / 1000000)) "${suite#tests/}" "$name"
    done
done

echo "$passed passed, $failed failed, $ignored ignored, $skipped skipped for want of a newer GPU or a library"
[ "$failed" -eq 0 ] || { echo "See $PWD/failures.log"; exit 1; }
[ "$passed" -gt 0 ] || { echo "No test ran"; exit 1; }
