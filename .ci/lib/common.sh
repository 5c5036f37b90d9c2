# shellcheck shell=bash
# Sourced by each step. Tools are installed under target/tools, at pinned versions.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
root=$PWD
tools=$root/target/tools
export PATH=$tools/cargo/bin:$PATH

fail() {
    echo "error: $*" >&2
    exit 1
}

# The exit status of a step that cannot run on this machine.
not_run_status=77

# not_run REASON: ends a step that cannot run here. The step then counts as neither passed nor failed.
not_run() {
    echo "not run: $*" >&2
    exit $not_run_status
}

# wait_until COMMAND...: tries the command until it succeeds, for at most a minute.
wait_until() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        ((SECONDS < deadline)) || fail "this did not succeed within a minute: $*"
        sleep 0.2
    done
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

# unpack_crate FOLDER: packages the library, sets `crate` to that file, and unpacks it there.
unpack_crate() {
    cargo package --locked --no-verify --package libp2p-noise-hfs
    crate=target/package/libp2p-noise-hfs-$(cargo pkgid --package libp2p-noise-hfs | sed 's/.*[#@]//').crate
    mkdir -p "$1"
    tar -xmf "$crate" -C "$1" --strip-components 1
}

# debian_packages PACKAGE...: installs those that are missing. Debian serves one version of each.
debian_packages() {
    local package missing=() as_root=()
    for package; do
        [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    command -v apt-get >/dev/null || fail "this check needs Debian's ${missing[*]}"
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
        -o DPkg::Lock::Timeout=600 "${missing[@]}" >/dev/null
}
