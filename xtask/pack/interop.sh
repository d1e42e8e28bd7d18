#!/bin/sh
# Runs kernels that are linked with CUDA C++, and exported ones from C++, CuPy and PyTorch.
# The first needs a driver for CUDA 13.0, as nvcc's PTX is in it.

cd "$(dirname "$0")/interop" || exit 2
export WARPLIFT_DEVICE=cuda
status=0

check() {
    if output=$("$@" 2>&1); then
        echo "ok       $*"
    else
        printf 'FAILED   %s\n%s\n' "$*" "$output"
        status=1
    fi
}

check ./linking
check ./host lines.ptx
check ./host lines.fatbin
check python3 -B load_kernels.py driver .
for library in cupy torch; do
    if python3 -c "import $library" 2>/dev/null; then
        check python3 -B load_kernels.py "$library" .
    else
        echo "skipped  $library is not installed"
    fi
done
exit $status
