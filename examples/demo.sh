#!/bin/sh
# Installs what is missing, builds symcheck, and runs it on a bundled module. It needs no GPU or CUDA.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=tests/setup.sh
. "$root/tests/setup.sh"
need_build_packages
cd "$root"
build_in build

show() {
    printf '\n$ %s\n' "$*"
    env "$@"
}

module=build/fixtures/add_one.o
wrong=$(realpath -s "$(cc -print-file-name=libz.so.1)")
status=0
show CUTE_DSL_LIBS="$wrong" build/symcheck "$module" || status=$?
[ "$status" -eq 1 ]
show CUTE_DSL_LIBS="$root/build/fixtures/libcute_dsl_runtime.so" build/symcheck "$module" --entry add_one
