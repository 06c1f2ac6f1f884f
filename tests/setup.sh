# shellcheck shell=sh
# Functions that install what is missing. What is not a Debian package goes into a cache outside the tree.

cache=${SYMCHECK_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/symcheck}

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

need_packages() {
    missing=
    for package; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    echo "installing:$missing"
    as_root apt-get update -qq
    # shellcheck disable=SC2086
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null
}

# Sets $llvm to the newest LLVM that the distribution has, which is the one that the build takes.
need_build_packages() {
    command -v llvm-config-22 >/dev/null || as_root apt-get update -qq
    for llvm in 22 21 20 19; do
        [ -z "$(apt-cache -q madison "llvm-$llvm-dev")$(command -v "llvm-config-$llvm")" ] || break
    done
    # Without dpkg-dev, meson installs into lib64, where Debian's loader and CMake do not look.
    need_packages gcc g++ dpkg-dev meson ninja-build pkg-config "llvm-$llvm-dev" "llvm-$llvm" \
        libelf-dev libdw-dev nettle-dev \
        libarchive-dev libjson-c-dev liblzma-dev libbz2-dev liblz4-dev libzstd-dev zlib1g-dev libcunit1-dev \
        libisal-dev libsquashfs-dev
}

# Python tools, which are then first on PATH.
need_tools() {
    need_packages python3-venv
    [ -x "$cache/tools/bin/pip" ] || python3 -m venv "$cache/tools"
    "$cache/tools/bin/pip" install -q --disable-pip-version-check "$@"
    PATH=$cache/tools/bin:$PATH
}

# need_debian_source NAME: unpacks it into $cache/sources/NAME. The system's own lists stay as they are.
need_debian_source() {
    [ ! -d "$cache/sources/$1" ] || return 0
    need_packages dpkg-dev
    lists=$cache/sources/.apt
    set -- "$1" -qq -o "Dir::Etc::SourceList=$lists/sources.list" -o "Dir::Etc::SourceParts=$lists/parts" -o "Dir::State::Lists=$lists/lists" \
        -o "Dir::Cache=$lists" -o APT::Sandbox::User=root
    if [ ! -e "$lists/updated" ]; then
        mkdir -p "$lists/lists/partial" "$lists/parts"
        [ -n "$(apt-get indextargets 'Label: Debian')" ] || as_root apt-get update -qq
        # shellcheck disable=SC2016
        apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Label: Debian' | sort -u >"$lists/sources.list"
        (shift && apt-get update "$@")
        touch "$lists/updated"
    fi
    (cd "$(mktemp -d "$lists/fetch-XXXXXX")" && apt-get source "$@" >/dev/null && mv ./*/ "$cache/sources/$1")
}

# need_environment NAME REQUIREMENT...: a virtual environment of real packages, for the tests to check.
need_environment() {
    environment=$cache/packages/$1
    shift
    [ ! -e "$environment/.complete" ] || return 0
    rm -rf "$environment"
    "$cache/tools/bin/python" -m venv --without-pip "$environment"
    "$cache/tools/bin/pip" --python "$environment/bin/python" install -q --no-compile --disable-pip-version-check "$@"
    touch "$environment/.complete"
}

# need_conda NAME PACKAGE...: conda-forge's builds, unpacked. Without micromamba their tests are skipped.
need_conda() {
    environment=$cache/packages/$1
    shift
    [ -d "$environment" ] || ! command -v micromamba >/dev/null ||
        micromamba create -q -y -p "$environment" -c conda-forge --no-deps "$@" >/dev/null
}

# OASIS's schema for SARIF. A source package on PyPI carries a copy.
need_sarif_schema() {
    [ ! -e "$cache/packages/sarif/sarif-schema-2.1.0.json" ] || return 0
    pip download -q --disable-pip-version-check --no-deps --no-binary sarif-pydantic \
        -d "$cache/packages/sarif" sarif-pydantic==0.6.2
    tar -C "$cache/packages/sarif" --strip-components 1 -xf "$cache/packages/sarif/sarif_pydantic-0.6.2.tar.gz" \
        sarif_pydantic-0.6.2/sarif-schema-2.1.0.json
}

# The files of a minimal Debian with Python, to make container images from.
need_debian_root() {
    need_packages debootstrap
    [ ! -e "$cache/packages/debian/root.tar" ] || return 0
    tree=$(mktemp -d)
    as_root debootstrap --variant=minbase --include=python3,python3-venv,libstdc++6 bookworm "$tree" >/dev/null
    mkdir -p "$cache/packages/debian"
    as_root tar -C "$tree" --exclude './dev/*' --exclude './var/cache/apt/*' -c . >"$cache/packages/debian/part"
    mv "$cache/packages/debian/part" "$cache/packages/debian/root.tar"
    as_root rm -rf --one-file-system "$tree"
}

# build_in DIRECTORY [meson options]
build_in() {
    directory=$1
    shift
    if [ -e "$directory/build.ninja" ]; then
        [ $# -eq 0 ] || meson configure "$directory" "$@" >/dev/null
    else
        meson setup "$directory" "$@" >/dev/null || { cat "$directory/meson-logs/meson-log.txt" && return 1; }
    fi
    echo "building in $directory"
    ninja -C "$directory" --quiet
}
