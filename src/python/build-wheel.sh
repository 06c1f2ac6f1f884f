#!/bin/sh
# Builds the manylinux_2_28 wheel into dist/. It needs micromamba, for a compiler and an LLVM that
# were built against glibc 2.28, and the packages of tests/setup.sh.
set -eu
root=$(cd "$(dirname "$0")/../.." && pwd)
# shellcheck source=tests/setup.sh
. "$root/tests/setup.sh"
need_build_packages
need_tools build auditwheel patchelf

toolchain=$cache/wheel-toolchain
[ -d "$toolchain" ] || micromamba create -q -y -p "$toolchain" -c conda-forge \
    gcc_linux-64=13 gxx_linux-64=13 sysroot_linux-64=2.28 llvmdev=19 elfutils 'nettle<4' lz4-c zstd zlib

# That compiler does not look in /usr/include, which must not supply glibc's headers either.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/include"
for header in libelf.h gelf.h lz4.h zstd.h zstd_errors.h zlib.h zconf.h nettle; do
    ln -s "/usr/include/$header" "$work/include/"
done

# The command takes Debian's archives, so that it needs nothing beside it. Those cannot go into a shared
# library, which takes conda-forge's builds for auditwheel to copy in.
for package in libelf:elf nettle:nettle liblz4:lz4 libzstd:zstd zlib:z; do
    name=${package#*:}
    ln -s "$(cc -print-file-name="lib$name.a")" "$toolchain/lib/lib$name.so" "$work/"
    printf 'libdir=%s\nName: %s\nDescription: -\nVersion: 1\nLibs: -L%s -l%s\n' "$work" "$name" "$work" "$name" \
        >"$work/${package%:*}.pc"
done

PKG_CONFIG_LIBDIR=$work CC=$toolchain/bin/x86_64-conda-linux-gnu-cc CFLAGS="-isystem $work/include" \
    python -m build --wheel --outdir "$work" -Csetup-args=-Dllvm_config="$toolchain/bin/llvm-config" "$root"
LD_LIBRARY_PATH=$toolchain/lib auditwheel repair --plat "manylinux_2_28_$(uname -m)" --only-plat --wheel-dir "$root/dist" "$work"/*.whl
