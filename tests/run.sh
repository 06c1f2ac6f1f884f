#!/bin/sh
# Installs what is missing, builds, and runs the tests. It needs no GPU.
#
#   tests/run.sh           the unit tests, also under ASan, UBSan and TSan; the command's tests; a short fuzz run
#   tests/run.sh --real    also against real CuTe DSL, cuTile and driver packages, and as a wheel
#   tests/run.sh --all     also with torch and the other DSL releases, the other JITs, real images and the surveys;
#                          this takes hours, and 60 GB
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
cd "$root"
# shellcheck source=tests/setup.sh
. tests/setup.sh

need_real_packages() {
    need_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross
    need_environment dsl-4.3.0 nvidia-cutlass-dsl==4.3.0
    need_environment dsl-4.5.2 nvidia-cutlass-dsl==4.5.2 apache-tvm-ffi
    need_environment dsl-4.9.0 'nvidia-cutlass-dsl[cu13]==4.9.0' apache-tvm-ffi
    need_environment cutile 'cuda-tile[tileiras]==1.9.0'
    need_environment numba numba==0.68.1 apache-tvm-ffi-orcjit
    need_conda cuobjdump cuda-cuobjdump
    need_conda compat-575 cuda-compat-impl=575.57.08
    need_conda compat-590 cuda-compat-impl=590.48.01
    need_conda tileiras-13.1 cuda-tileiras=13.1.80
    need_conda toolkit-13.0 cuda-nvvm-impl=13.0 cuda-nvcc-tools=13.0
    need_conda toolkit-13.1 cuda-nvvm-impl=13.1 cuda-nvcc-tools=13.1
    need_sarif_schema
}

need_all_packages() {
    need_packages mold lld-19 buildah isal iproute2 openssl libssl-dev libsqlite3-dev libicu-dev postgresql-15
    need_debian_root
    [ -d "$cache/packages/apptainer" ] || micromamba create -q -y -p "$cache/packages/apptainer" -c conda-forge apptainer
    for version in 4.4.2 4.7.0 4.7.1 4.8.0; do
        need_environment "dsl-$version" "nvidia-cutlass-dsl==$version" apache-tvm-ffi
    done
    need_environment triton triton==3.5.0
    need_environment triton-3.3 triton==3.3.1
    need_environment cupy-13 cupy-cuda12x==13.6.0 nvidia-cuda-nvrtc-cu12==12.8.93 nvidia-cuda-runtime-cu12==12.8.90
    need_environment cupy cupy-cuda12x==14.3.0 nvidia-cuda-nvrtc-cu12==12.8.93 nvidia-cuda-runtime-cu12==12.8.90
    need_environment numba-cuda 'numba-cuda[cu12]==0.30.4'
    need_environment jax 'jax[cuda12]==0.10.2'
    need_environment torch-2.6 torch==2.6.0
    need_environment torch-2.8 torch==2.8.0
    need_environment vllm vllm==0.35.0
    need_environment warp warp-lang
    need_environment ray ray
    need_environment torch torch quack-kernels nvidia-cutlass-dsl==4.9.0
}

case ${1-} in
'' | --real | --all) ;;
*) echo "usage: tests/run.sh [--real | --all]" >&2 && exit 2 ;;
esac
need_build_packages
need_packages llvm-19-dev llvm-19 clang-19 libclang-rt-19-dev lld-19 "libmlir-$llvm-dev" gfortran python3-dev \
    abigail-tools cmake make git patchelf strace qemu-user umoci skopeo zstd xz-utils bzip2 \
    squashfs-tools docker-registry time libjemalloc2
need_tools pytest pytest-xdist jsonschema packaging uv
if [ $# -gt 0 ]; then
    need_real_packages
    ! command -v micromamba >/dev/null || src/python/build-wheel.sh
fi
if [ "${1-}" = --all ]; then
    need_all_packages
    export SYMCHECK_THOROUGH=1
fi

build_in build -Dtests=enabled
# These take the time in which the tests wait. One is on the oldest LLVM, as the main build is on the newest.
(
    export CC=clang-19
    set -- -Dtests=enabled -Dllvm=shared -Db_lundef=false -Doptimization=0
    build_in build-asan "$@" -Db_sanitize=address,undefined -Dllvm_config=llvm-config-19 \
        -Dfuzzers=true -Dc_args=-fsanitize=fuzzer-no-link
    build_in build-tsan "$@" -Db_sanitize=thread
) &
sanitized_builds=$!
renice -n 19 -p "$sanitized_builds" >/dev/null
meson test -C build --no-rebuild --print-errorlogs
pytest -q -n auto

wait "$sanitized_builds"
meson test -C build-asan --no-rebuild --print-errorlogs
# The command's tests that need no real package, no limit on memory and no preload. This build links LLVM's
# shared library, so it cannot start with an old libstdc++ in its path.
SYMCHECK_BUILD=build-asan pytest -q -n auto tests/cli/test_scan.py tests/cli/test_search_path.py \
    tests/cli/test_explain.py tests/cli/test_refusals.py
[ "${1-}" != --all ] || SYMCHECK_BUILD=build-asan pytest -q -n auto tests/cli/test_snapshots.py \
    --deselect 'tests/cli/test_snapshots.py::test_a_check_against_a_snapshot_gives_that_machines_findings[old libstdc++]'
(cd build-asan && python ../tests/fuzz/run.py tests/fuzz 3)
TSAN_OPTIONS="suppressions='$root/tests/unit/tsan.suppressions'" \
    meson test -C build-tsan --no-rebuild --print-errorlogs load
if [ "${1-}" = --all ]; then
    python tests/survey/run.py
    python tests/survey/gpu_stacks.py
    python tests/survey/breaks.py
    python tests/survey/reports.py
    python tests/survey/fixes.py
fi
echo "all tests passed"
