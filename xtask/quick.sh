#!/bin/sh
# Wraps rustc, and skips LLVM's passes on the host's code. The device compiler reads the bitcode from
# before those, so the kernels are the same.

# Build scripts, macros and questions about rustc itself have nothing to skip.
case " $* " in *" --target "*) ;; *) exec "$@" ;; esac
# What asks for link-time optimisation gets it.
case " $* " in *" -C lto "* | *" -C lto=thin "* | *" -C lto=fat "*) exec "$@" ;; esac
# No kernel calls the simulator, so it can do without rustc's own passes too.
[ "$CARGO_CRATE_NAME" != warplift_sim ] || set -- "$@" -Copt-level=0
exec "$@" -Clto=off -Cno-prepopulate-passes -Cpasses=strip -Cllvm-args=-fast-isel \
    -Cllvm-args=-optimize-regalloc=false
