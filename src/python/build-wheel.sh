#!/bin/sh
# Builds the manylinux_2_28 wheel into dist/, on Debian 12. It needs micromamba, for a compiler that links
# against glibc 2.28. LLVM is Debian's, since conda-forge's is half as large again.
set -eu
root=$(cd "$(dirname "$0")/../.." && pwd)
# shellcheck source=tests/setup.sh
. "$root/tests/setup.sh"
need_build_packages
need_tools build wheel auditwheel patchelf

toolchain=$cache/wheel-toolchain-2
[ -d "$toolchain" ] || micromamba create -q -y -p "$toolchain" -c conda-forge \
    gcc_linux-64=13 gxx_linux-64=13 sysroot_linux-64=2.28 elfutils 'nettle<4' lz4-c zstd zlib json-c xz bzip2

# That compiler does not look in /usr/include, which must not supply glibc's headers either.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/include"
for header in libelf.h gelf.h dwarf.h elfutils lz4.h zstd.h zstd_errors.h zlib.h zconf.h nettle archive.h archive_entry.h json-c sqfs isa-l; do
    ln -s "/usr/include/$header" "$work/include/"
done

# The command takes Debian's archives, so that it needs nothing beside it. Those cannot go into a shared
# library, which takes conda-forge's builds for auditwheel to copy in.
# libarchive's and libsquashfs's can, and conda-forge's libarchive would bring OpenSSL, libxml2 and ICU along.
for package in libsquashfs1:squashfs libarchive:archive json-c:json-c libdw:dw libelf:elf nettle:nettle liblz4:lz4 libzstd:zstd zlib:z liblzma:lzma bzip2:bz2; do
    name=${package#*:}
    ln -s "$(cc -print-file-name="lib$name.a")" "$work/"
    [ "$name" = archive ] || [ "$name" = squashfs ] || ln -s "$toolchain/lib/lib$name.so" "$work/"
    printf 'libdir=%s\nName: %s\nDescription: -\nVersion: 1\nLibs: -L%s -l%s\n' "$work" "$name" "$work" "$name" \
        >"$work/${package%:*}.pc"
done

compiler=$toolchain/bin/x86_64-conda-linux-gnu-cc
# Neither Debian nor conda-forge has an archive of ISA-L. Only inflate and its checksums are needed.
isal=$cache/sources/isal/inflate.a
if [ ! -e "$isal" ]; then
    need_packages nasm make
    need_debian_source isal
    make -s -C "$cache/sources/isal" -f Makefile.unx -j "$(nproc)" CC="$compiler -fPIC" units='crc igzip' lib >/dev/null
    mv "$cache/sources/isal/bin/isa-l.a" "$isal"
fi
"$compiler" -O2 -fPIC -c "$root/src/python/old_glibc.c" -o "$work/old_glibc.o"
PKG_CONFIG_LIBDIR=$work CC=$compiler CFLAGS="-isystem $work/include -isystem $work/include/json-c" LDFLAGS="$work/old_glibc.o -L$work" \
    python -m build --quiet --wheel -Csetup-args=-Disal_archive="$isal" -Csetup-args=-Dllvm_config=llvm-config-22 \
    --outdir "$work" "$root"
# The library is opened with ctypes, so it fits every CPython.
python -m wheel tags --remove --python-tag py3 --abi-tag none "$work"/*.whl
LD_LIBRARY_PATH=$toolchain/lib auditwheel repair --plat manylinux_2_28_x86_64 --only-plat --wheel-dir "$root/dist" \
    "$work"/*.whl
