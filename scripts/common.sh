# shellcheck shell=bash
# Sourced by the other scripts: goes to the repository's root, and installs what is missing.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
PATH=$PWD/target/tools/bin:$PATH:$HOME/.cargo/bin
# Mesa complains on every start without it.
export XDG_RUNTIME_DIR=${XDG_RUNTIME_DIR:-/tmp}

has() { command -v "$1" >/dev/null; }

fail() {
    echo "error: $*" >&2
    exit 1
}

# install_packages REASON PACKAGE...
install_packages() {
    local reason=$1 as_root=(env DEBIAN_FRONTEND=noninteractive)
    shift
    has apt-get || fail "$reason; install what Debian calls: $*"
    if dpkg -s "$@" >/dev/null 2>&1; then return; fi
    echo "$reason: installing $*" >&2
    [ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -qq -y --no-install-recommends "$@" >/dev/null
}

need_compiler() {
    has cargo || fail "cargo is missing; install Rust with rustup"
    if [ "$(uname)" = Linux ] && ! has cc; then install_packages "Rust has no linker" gcc libc6-dev; fi
}

can_run_stand_in() { [ "$(uname -sm)" = "Linux x86_64" ]; }

# Sets CLANG to the compiler that stands in for Apple's, unless it names one already.
need_clang() {
    export CLANG=${CLANG:-clang++-19}
    has "$CLANG" || [ "$CLANG" != clang++-19 ] || install_packages "MSL is compiled by clang" clang-19
    has "$CLANG" || fail "CLANG names $CLANG, which is not a program"
}

# example NAME [ARGUMENT]...: with the tests' features, so that the two share a build.
example() { cargo run --quiet --locked --all-features --example "$1" -- "${@:2}"; }

# with_adapter COMMAND...: runs it, and if it finds no GPU, runs it again on Mesa's software driver.
with_adapter() {
    local errors status=0
    { errors=$("$@" 2>&1 >&3) || status=$?; } 3>&1
    if [[ $errors == *"no GPU adapter"* ]]; then
        install_packages "There is no GPU adapter, so Mesa's software driver will stand in" mesa-vulkan-drivers libvulkan1
        "$@"
    else
        [ -z "$errors" ] || echo "$errors" >&2
        return "$status"
    fi
}

need_adapter() {
    need_compiler
    cargo build --locked --all-features --example tour
    # If the tour fails, the tests say more about why.
    with_adapter example tour >/dev/null || true
}

# need_python PACKAGE==VERSION...: in an environment of the project's own, which `environment` may name.
need_python() {
    local prefix=$PWD/target/tools/${environment:-python}
    if [ ! -x "$prefix/bin/pip" ]; then
        python3 -c 'import ensurepip' 2>/dev/null || install_packages "Python's venv is missing" python3-venv
        python3 -m venv "$prefix"
    fi
    "$prefix/bin/pip" install --quiet --disable-pip-version-check "$@"
    PATH=$prefix/bin:$PATH
}

# need_targets TARGET...: from rustup, or else with a whole toolchain from conda-forge.
need_targets() {
    if has rustup && rustup target add "$@" >/dev/null 2>&1; then return; fi
    local prefix=$PWD/target/tools/rust
    if [ ! -x "$prefix/bin/cargo" ]; then
        has micromamba || fail "rustup cannot add $*, and there is no micromamba to get them from conda-forge"
        micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge --no-deps \
            {rust,rust-std-{"$(rustc --print host-tuple)",aarch64-apple-darwin,x86_64-pc-windows-msvc,wasm32-unknown-unknown}}=1.96.0
    fi
    export PATH=$prefix/bin:$PATH CARGO_TARGET_DIR=$PWD/target/cross
}
