#!/bin/sh
# Wraps rustc for generated code. The device compiler reads the bitcode from before LLVM's passes,
# so running those on the host's copy would only cost time, and make it a less independent judge.
exec "$@" --cap-lints=allow -Ccodegen-units=1 -Cno-prepopulate-passes \
    -Cllvm-args=-fast-isel
