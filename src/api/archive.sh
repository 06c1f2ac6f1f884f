#!/bin/sh
# archive.sh OBJCOPY OUTPUT OBJECT...: a static library in which every global name begins with symcheck_.
# Inner names are renamed. Local ones would need one merged object, which every program would take in whole.
set -eu
objcopy=$1 output=$2
shift 2
rm -f "$output"
ar rcD "$output" "$@"
nm -gP --defined-only "$@" | awk 'NF > 1 && !/^symcheck_/ && !seen[$1]++ { print $1, "symcheck_private_" $1 }' >"$output.names"
"$objcopy" -D --redefine-syms="$output.names" "$output"
