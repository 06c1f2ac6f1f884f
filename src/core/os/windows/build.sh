#!/bin/sh
# Builds build-windows/symcheck.exe, and the win_amd64 wheel into dist/, on Debian with mingw-w64.
set -eu
root=$(cd "$(dirname "$0")/../../../.." && pwd)
# shellcheck source=tests/setup.sh
. "$root/tests/setup.sh"
need_packages gcc-mingw-w64-x86-64-posix g++-mingw-w64-x86-64-posix libz-mingw-w64-dev \
    meson ninja-build cmake make
need_tools wheel
tools=x86_64-w64-mingw32
compiler=$tools-gcc-posix
prefix=$cache/windows-libraries-1

quietly() {
    "$@" >>"$work/log" 2>&1 || { tail -40 "$work/log" && exit 1; }
}

# Debian has none of these for Windows, so they are built from its source packages.
build_libraries() {
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    for package in json-c libarchive libzstd lz4 nettle; do
        need_debian_source "$package"
    done
    sources=$cache/sources
    mkdir -p "$prefix/lib" "$prefix/include/json-c" "$prefix/include/nettle" "$work/small" "$work/archive"
    {
        quietly cmake -S "$sources/json-c" -B "$work/json-c" -G Ninja -DCMAKE_SYSTEM_NAME=Windows -DCMAKE_C_COMPILER="$compiler" \
            -DCMAKE_BUILD_TYPE=MinSizeRel -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF -DDISABLE_WERROR=ON
        quietly ninja -C "$work/json-c" json-c
    } &
    # lz4 and the parts of nettle go into the same archive.
    (cd "$work/small" && "$compiler" -O2 -DZSTD_DISABLE_ASM -c "$sources"/libzstd/lib/common/*.c "$sources"/libzstd/lib/decompress/*.c \
        "$sources/lz4/lib/lz4.c" && for name in sha256 sha256-compress write-be32 base64-encode base64url-encode; do
        "$compiler" -O2 -DUNUSED= -c "$sources/nettle/$name.c"
    done && "$tools-ar" rcs "$prefix/lib/libzstd.a" ./*.o)
    cp "$sources"/libzstd/lib/zstd*.h "$sources/lz4/lib/lz4.h" "$sources"/libarchive/libarchive/archive.h \
        "$sources"/libarchive/libarchive/archive_entry.h /usr/include/ar.h "$prefix/include"
    cp "$sources"/nettle/sha2.h "$sources"/nettle/base64.h "$sources"/nettle/nettle-types.h "$prefix/include/nettle"
    grep -v 'features\.h\|auxv\.h\|_DECLS' /usr/include/elf.h >"$prefix/include/elf.h"
    # zlib and zstd do its heavy work, so it need not be optimised.
    cd "$work/archive"
    # shellcheck disable=SC2046
    quietly "$sources/libarchive/configure" --host=$tools CC="$compiler" CFLAGS=-O0 CPPFLAGS="-I$prefix/include" LDFLAGS="-L$prefix/lib" \
        --disable-shared --disable-maintainer-mode --disable-dependency-tracking --disable-acl --disable-xattr \
        $(printf -- '--without-%s ' openssl cng libb2 lz4 lzma bz2lib xml2 expat iconv)
    quietly make -j "$(nproc)" libarchive.la
    wait $!
    cp "$work/json-c/libjson-c.a" .libs/libarchive.a "$prefix/lib"
    cp "$sources"/json-c/*.h "$work"/json-c/json*.h "$prefix/include/json-c"
    # posix.h has what symcheck needs of these.
    mkdir -p "$prefix/include/sys"
    for header in dlfcn iconv link poll sys/mman sys/resource sys/statvfs; do
        : >"$prefix/include/$header.h"
    done
    cat >"$prefix/cross.ini" <<END
[binaries]
c = '$compiler'
ar = '$tools-ar'
[host_machine]
system = 'windows'
cpu_family = 'x86_64'
cpu = 'x86_64'
endian = 'little'
[built-in options]
c_args = ['-isystem', '$prefix/include']
c_link_args = ['-L$prefix/lib']
END
}

build_text_functions() (
    need_debian_source musl
    cd "$cache/sources/musl"
    cp include/fnmatch.h "$prefix/include"
    : >"$prefix/include/locale_impl.h"
    "$compiler" -O2 -w -r -nostdlib -I"$prefix/include" -D'weak_alias(old, new)=__typeof(old) new __attribute__((alias(#old)))' \
        -o musl.o src/regex/fnmatch.c src/string/memmem.c src/string/memrchr.c src/string/strcasestr.c src/string/strchrnul.c src/string/strsep.c
    "$tools-ar" rcs "$prefix/lib/libmusl.a" musl.o
)

[ -e "$prefix/cross.ini" ] || build_libraries
[ -e "$prefix/lib/libmusl.a" ] || build_text_functions
cd "$root"
[ -e build-windows/build.ninja ] || build_in build-windows --cross-file "$prefix/cross.ini" -Dwerror=true -Ddebug=false
build_in build-windows

version=$(meson introspect --projectinfo build-windows | python -c 'import json, sys; print(json.load(sys.stdin)["version"])')
tree=build-windows/wheel
rm -rf "$tree"
mkdir -p "$tree/symcheck-$version.data/scripts" "$tree/symcheck-$version.dist-info" dist
cp -R src/python/symcheck "$tree"
find "$tree" -name __pycache__ -prune -exec rm -r {} +
cp build-windows/src/core/os/windows/symcheck.exe build-windows
cp build-windows/symcheck.exe build-windows/src/core/os/windows/libsymcheck.dll "$tree/symcheck"
cp build-windows/symcheck.exe "$tree/symcheck-$version.data/scripts"
cp LICENSE "$tree/symcheck-$version.dist-info"
printf 'Wheel-Version: 1.0\nGenerator: symcheck\nRoot-Is-Purelib: false\nTag: py3-none-win_amd64\n' >"$tree/symcheck-$version.dist-info/WHEEL"
{
    printf 'Metadata-Version: 2.1\nName: symcheck\nVersion: %s\nRequires-Python: >=3.10\nDescription-Content-Type: text/markdown\n\n' "$version"
    cat README.md
} >"$tree/symcheck-$version.dist-info/METADATA"
python -m wheel pack --dest-dir dist "$tree"
