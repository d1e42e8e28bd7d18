#!/bin/sh
# Wraps rustc for scratch projects, and leaves the simulator unoptimised. Their kernels are tiny.
[ "$CARGO_CRATE_NAME" != warplift_sim ] || exec "$@" -Copt-level=0
exec "$@"
