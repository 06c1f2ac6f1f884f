#!/bin/sh
# Builds symcheck.exe and its wheel, and tests them and Windows's rules under Wine. It needs micromamba.
#
#   tests/windows/run.sh --all    with 300 random graphs and the survey of real wheels
set -eu
cd "$(dirname "$0")/../.."
# shellcheck source=tests/setup.sh
. tests/setup.sh
need_build_packages
need_packages wine wine64 lld-19
need_tools pytest uv
build_in build
src/core/os/windows/build.sh
[ "${1-}" != --all ] || export SYMCHECK_DLL_GRAPHS=300
pytest -q tests/windows
[ "${1-}" != --all ] || python tests/survey/windows.py
