#!/bin/sh
# slurm.sh DIRECTORY MODULE [srun options]: tries the active environment on each node of an allocation, snapshots
# the node, and checks the module against them all.
# DIRECTORY must be on a file system that the nodes share.
#
#   slurm.sh snapshots add_one.o --nodes 16 --gpus-per-node 1
set -eu
directory=$1 module=$2 status=0
shift 2
mkdir -p "$directory"
# srun passes this shell's variables on, as it will to the job, so a stale CUTE_DSL_LIBS is caught.
# shellcheck disable=SC2016
srun --label --ntasks-per-node 1 "$@" \
    sh -c 'symcheck snapshot -o "$0/$SLURMD_NODENAME.json" && symcheck doctor --try' "$directory" || status=1
symcheck "$module" --target "$directory"
exit "$status"
