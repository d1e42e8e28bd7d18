#!/bin/sh
# Wraps rustc for the suites, and skips LLVM's passes on the host's copy of a test. The device
# compiler reads the bitcode from before those, so the kernels are the same. Libraries are left
# alone, as the benchmark shares them.
case " $* " in *" --test "*)
    exec "$@" -Clto=off -Cno-prepopulate-passes -Cllvm-args=-fast-isel \
        -Cllvm-args=-optimize-regalloc=false
esac
exec "$@"
