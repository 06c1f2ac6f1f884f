#!/bin/sh
# A gate before deployment: predeploy.sh MODULE_DIRECTORY [symcheck options]
#
#   predeploy.sh kernels/ --target snapshots/
#   predeploy.sh kernels/ -L runtime/ --arch sm_90 --driver 580.95.05
#
# Modules are loaded apart, so each is checked by itself. The exit status is the worst of theirs.
set -u
if [ $# -lt 1 ] || [ ! -d "$1" ]; then
    echo "usage: predeploy.sh MODULE_DIRECTORY [symcheck options]" >&2
    exit 2
fi
directory=$1
shift

worst=-1
for module in "$directory"/*.o "$directory"/*.so; do
    [ -e "$module" ] || continue
    "${SYMCHECK:-symcheck}" check "$module" "$@"
    status=$?
    [ "$status" -le "$worst" ] || worst=$status
done
if [ "$worst" -lt 0 ]; then
    echo "predeploy.sh: $directory holds no .o or .so module" >&2
    exit 2
fi
exit "$worst"
