# The set-up that examples/run, tests/run and .ci/run share. Source it; it moves to the checkout's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD
cores=$(getconf _NPROCESSORS_ONLN)

build_packages=(gcc libc6-dev binutils cmake make ninja-build pkg-config python3-dev
    libsqlite3-dev libxxhash-dev liblz4-dev libjansson-dev zlib1g-dev)
dashboard_packages=(libmicrohttpd-dev libcurl4-openssl-dev tzdata)
test_packages=(ccache g++ git libcmocka-dev python3-venv)
arm_packages=(gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user)
client_packages=(chromium curl fonts-dejavu-core)
lint_packages=(clang-format-14 clang-tidy-14)

heading() {
    printf '\n== %s (%d s)\n' "$1" "$SECONDS"
}

# Installs those of the named Debian packages that are missing. Elsewhere it names them and carries on.
need_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "This needs your system's equivalents of these Debian packages: $*" >&2
        return
    fi
    local package missing=() sudo=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    heading "Installing ${missing[*]}"
    ((EUID == 0)) || sudo=(sudo)
    "${sudo[@]}" apt-get update -qq
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}"
}

# Puts a virtual environment with the packages of tests/requirements.txt on the PATH.
need_python_packages() {
    local venv=$root/build/venv
    if ! cmp -s tests/requirements.txt "$venv/requirements.txt"; then
        heading "Installing Python packages in build/venv"
        python3 -m venv "$venv"
        "$venv/bin/pip" install --quiet --disable-pip-version-check -r tests/requirements.txt
        cp tests/requirements.txt "$venv"
    fi
    PATH=$venv/bin:$PATH
}

# The tests build the library in every way that the docs show. With this, and `as_release`, each file is compiled once.
share_objects() {
    command -v ccache >/dev/null || return 0
    export CMAKE_C_COMPILER_LAUNCHER=ccache CCACHE_DIR=$root/build/ccache CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1 \
        CCACHE_DEPEND=1 CCACHE_SLOPPINESS=locale # Python sets a locale for the wheel's build
}

# Gives a plain build the release preset's flags. It shares that one's objects if it too is two folders below its sources.
as_release=(CC="${CC:-cc}" CFLAGS="-g1 -Werror")

build_preset() {
    heading "Building build/$1"
    cmake --preset "$1" --log-level=WARNING >/dev/null
    cmake --build --preset "$1"
}
