# shellcheck shell=bash
# Sourced by the other scripts: goes to the repository's root, and installs what is missing on Debian or Ubuntu.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

has() { command -v "$1" >/dev/null; }

fail() {
    echo "${0##*/}: $*" >&2
    exit 1
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif has sudo; then
        sudo "$@"
    else
        fail "this needs root, and there is no sudo. Have an administrator run: $*"
    fi
}

update_package_lists() {
    has apt-get || fail "something is missing, and only Debian and Ubuntu are set up for you: see docs/testing.md"
    [[ -v package_lists_updated ]] || as_root apt-get update -qq
    package_lists_updated=1
}

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

is_available() { [[ -n $(apt-cache madison "$1") ]]; }

# Each argument is a package, or COMMAND:PACKAGE where that command will do wherever it came from.
need() {
    local wanted missing=()
    for wanted; do
        if [[ $wanted == *:* ]]; then
            has "${wanted%:*}" || missing+=("${wanted#*:}")
        else
            is_installed "$wanted" || missing+=("$wanted")
        fi
    done
    ((${#missing[@]})) || return 0
    echo "Installing ${missing[*]}" >&2
    ((EUID == 0)) || has sudo || fail "have an administrator run: apt-get install ${missing[*]}"
    update_package_lists
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# Prints "-19" where the distribution has LLVM 19. Elsewhere its default version serves.
llvm_suffix() {
    if ! has clang-19 && ! has clang; then update_package_lists >&2; fi
    if has clang-19 || is_available clang-19; then echo -19; fi
}

cargo_is_recent() {
    local oldest
    oldest=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
    has cargo && printf '%s\n' "$oldest" "$(cargo --version | cut -d' ' -f2)" | sort --check=quiet --version-sort
}

need_compilers() {
    need gcc:gcc
    [[ -e /usr/include/stdio.h ]] || need libc6-dev
    cargo_is_recent && return
    PATH=${CARGO_HOME:-$HOME/.cargo}/bin:$PATH
    cargo_is_recent && return
    if has rustup; then
        rustup toolchain install stable
        export RUSTUP_TOOLCHAIN=stable
    else
        need curl:curl ca-certificates
        curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs | sh -s -- -y --no-modify-path
    fi
}

# The runtimes that cannot be installed beside libomp are unpacked here. tests/src/places.rs looks in the same place.
runtimes=${XDG_CACHE_HOME:-$HOME/.cache}/omprun-tests

# unpack_runtime NAME FETCH: FETCH runs in an empty folder and leaves the libraries in lib/.
unpack_runtime() {
    [[ -d $runtimes/$1 ]] && return
    echo "Fetching the $1 runtime into $runtimes" >&2
    mkdir -p "$runtimes"
    local work
    work=$(mktemp -d "$runtimes/download.XXXXXX")
    (cd "$work" && mkdir lib && "$2") || fail "could not fetch the $1 runtime"
    mv -T "$work/lib" "$runtimes/$1"
    rm -r "$work"
}

# Downloads wheels into this folder. The arguments are pip's.
download_wheels() {
    python3 -m pip --version &>/dev/null || need python3-pip
    python3 -m pip download --quiet --disable-pip-version-check --no-deps --only-binary :all: "$@"
}

# Downloads one of the distribution's packages into this folder.
download_package() { apt-get download -qq "$1" 2>/dev/null || { update_package_lists && apt-get download "$1"; }; }

fetch_intel() {
    download_wheels intel-openmp && python3 -m zipfile -e ./*.whl wheel && cp wheel/*/data/lib/libiomp5.{so,a} lib/
}

old_libomp() {
    local package
    is_available libc6 || update_package_lists >&2
    for package in libomp5-{14..18}; do
        is_available "$package" && break
    done
    echo "$package"
}

unpack_old_libomp() { dpkg -x ./*.deb package && cp package/usr/lib/llvm-*/lib/libomp.so.5 lib/; }

fetch_old_libomp() { download_package "$(old_libomp)" && unpack_old_libomp; }

# For ompanalyze's mpi feature. MPICH is installed too, so `mpicc` could be either's.
need_mpi() {
    local llvm
    llvm=$(llvm_suffix)
    # Clang brings libclang, with which the mpi crate reads the header.
    need libopenmpi-dev "clang$llvm:clang$llvm"
    export MPICC=mpicc.openmpi
}

need_test_tools() {
    local llvm
    need_compilers
    llvm=$(llvm_suffix)
    need g++:g++ gfortran:gfortran "clang$llvm:clang$llvm" "libomp$llvm-dev" objcopy:binutils zstd:zstd git:git \
        prlimit:util-linux dwz:dwz ld.lld:lld xz:xz-utils mpirun.openmpi:openmpi-bin mpirun.mpich:mpich \
        libopenmpi-dev
    # Intel's runtime is for its own kind of processor.
    [[ $(uname -m) != x86_64 ]] || unpack_runtime intel fetch_intel
    unpack_runtime old-libomp fetch_old_libomp
}
