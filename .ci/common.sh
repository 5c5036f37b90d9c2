# shellcheck shell=bash
# Sourced by each step. Tools are installed under target/tools, at pinned versions.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD
tools=$root/target/tools
export PATH=$tools/cargo/bin:$PATH

fail() {
    echo "error: $*" >&2
    exit 1
}

# conda_tools NAME PACKAGE...: installs from conda-forge once, and puts the programs on PATH.
conda_tools() {
    local prefix=$tools/$1
    shift
    if [[ $(cat "$prefix/.installed" 2>/dev/null) != "$*" ]]; then
        command -v micromamba >/dev/null || fail "install conda-forge's micromamba and put it on PATH"
        rm -rf "$prefix"
        micromamba create --yes --quiet --override-channels --channel conda-forge \
            --root-prefix "$tools/micromamba" --prefix "$prefix" "$@"
        echo "$*" >"$prefix/.installed"
    fi
    export PATH=$prefix/bin:$PATH
}

# cargo_tool CRATE VERSION [OPTION...]: unoptimised, since building takes longer than running.
cargo_tool() {
    cargo install --quiet --debug --locked --root "$tools/cargo" "$1" --version "$2" "${@:3}"
}
