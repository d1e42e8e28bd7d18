#!/bin/sh
# Wraps rustc for generated code, within quick.sh.
exec "$@" --cap-lints=allow -Ccodegen-units=1
