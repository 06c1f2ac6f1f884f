#!/bin/sh
# Cross-builds for aarch64 against Debian's arm64 packages, and runs the check and the load under qemu-user.
#
#   tests/aarch64.sh          the corpus at one level of optimisation; CI runs this
#   tests/aarch64.sh --all    at every level, and the unit tests
set -eu
cd "$(dirname "$0")/.."
# shellcheck source=tests/setup.sh
. tests/setup.sh
need_packages meson ninja-build pkg-config g++-aarch64-linux-gnu qemu-user

sysroot=$cache/aarch64-2
if [ ! -e "$sysroot/.complete" ]; then
    # With lists and a status of its own, apt leaves this machine's packages alone.
    state=$(mktemp -d)
    mkdir -p "$state/lists/partial" "$state/archives/partial" "$sysroot"
    touch "$state/status"
    arm_apt() {
        apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State::Lists="$state/lists" \
            -o Dir::State::status="$state/status" -o Dir::Cache="$state" -o Debug::NoLocking=1 \
            -o APT::Sandbox::User="$(id -un)" "$@"
    }
    arm_apt update
    arm_apt install -y --download-only --no-install-recommends libllvm19 libelf-dev libdw-dev nettle-dev libarchive-dev \
        libjson-c-dev liblzma-dev libbz2-dev liblz4-dev libzstd-dev zlib1g-dev libcunit1-dev libisal-dev libsquashfs-dev >/dev/null
    for package in "$state"/archives/*.deb; do dpkg -x "$package" "$sysroot"; done
    find "$sysroot" -type l -lname '/*' -exec sh -c 'ln -sfn "$0$(readlink "$1")" "$1"' "$sysroot" {} \;
    rm -rf "$state"
    touch "$sysroot/.complete"
fi

# LLVM's C headers serve every architecture but for two that name the host, and the library is arm64's.
need_packages llvm-19-dev
libraries=$sysroot/usr/lib/aarch64-linux-gnu
if [ ! -e "$sysroot/llvm-config" ]; then
    mkdir -p "$sysroot/llvm/llvm"
    ln -s "$(llvm-config-19 --includedir)/llvm-c" "$sysroot/llvm/"
    cp -rL "$(llvm-config-19 --includedir)/llvm/Config" "$sysroot/llvm/llvm/"
    sed -i 's/x86_64-pc-linux/aarch64-unknown-linux/; s/X86/AArch64/' "$sysroot/llvm/llvm/Config/llvm-config.h"
    cat >"$sysroot/llvm-config" <<END
#!/bin/sh
case \$1 in
--version) llvm-config-19 --version ;;
--includedir) echo "$sysroot/llvm" ;;
--libdir) echo "$libraries" ;;
*) echo -l:libLLVM.so.19.1 ;;
esac
END
    chmod +x "$sysroot/llvm-config"
fi

cat >"$sysroot/cross.ini" <<END
[binaries]
c = ['aarch64-linux-gnu-gcc', '--sysroot=$sysroot', '-Wl,-rpath-link,$libraries:$sysroot/lib/aarch64-linux-gnu', '-L$libraries']
ar = 'aarch64-linux-gnu-ar'
pkgconfig = 'pkg-config'
exe_wrapper = ['qemu-aarch64', '-L', '$sysroot']
[properties]
sys_root = '$sysroot'
pkg_config_libdir = '$libraries/pkgconfig'
[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
END
[ -e build-aarch64/build.ninja ] || meson setup build-aarch64 --cross-file "$sysroot/cross.ini" -Doptimization=0 \
    -Dllvm=shared -Dllvm_config="$sysroot/llvm-config" >/dev/null
ninja -C build-aarch64 --quiet
[ "${1-}" != --all ] || meson test -C build-aarch64 --no-rebuild --print-errorlogs -t 5 stages check-without-llvm
SYMCHECK_BUILD=build-aarch64 QEMU_LD_PREFIX=$sysroot python3 tests/support/emulated.py "$@"
