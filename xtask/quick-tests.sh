#!/bin/sh
# Wraps rustc for the suites. It applies quick.sh to a test, and to the large libraries that only
# tests use. The others are left alone, as the benchmark shares them.
case " $* " in *" --test "*) exec "${0%/*}/quick.sh" "$@" ;; esac
case $CARGO_CRATE_NAME in
blake3 | curve25519_dalek | glam | matrixmultiply | nalgebra | ndarray | num_bigint | simba | wide)
    exec "${0%/*}/quick.sh" "$@"
esac
exec "$@"
