# shellcheck shell=bash
# Sourced by the steps that build with the drop-in replacements for libp2p-noise.
# shellcheck source=.ci/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

export CARGO_TARGET_DIR=$root/target/patch CARGO_PROFILE_DEV_DEBUG=false
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# The version of libp2p-noise that each version of libp2p uses.
declare -A noise_of=([0.56]=0.46.1 [0.57]=0.47.0)

# manual_block LANGUAGE NUMBER [LIBP2P]: prints that code block of docs/frameworks.md, adapted to
# this checkout and to that version of libp2p.
manual_block() {
    local libp2p=${3:-0.56}
    awk -v fence="\`\`\`$1" -v number="$2" \
        '/^```/ { inside = $0 == fence && ++seen == number; next } inside' "$root/docs/frameworks.md" |
        sed "s|\.\./libp2p-noise-hfs|$root|; s|libp2p-0\.56|libp2p-$libp2p|; s|\"0\.46\"|\"${noise_of[$libp2p]%.*}\"|
            s|https://example.org|file://$scratch/$libp2p|" |
        grep . || fail "docs/frameworks.md has no $1 block number $2"
}

# enter_project NAME: creates an empty project with the library's lock file, and enters it.
enter_project() {
    mkdir -p "$scratch/$1/src"
    cd "$scratch/$1" || exit
    printf '[package]\nname = "user"\nedition = "2024"\n\n' >Cargo.toml
    cp "$root/Cargo.lock" .
}

# require_replacement SOURCE [OPTION...]: checks that the only libp2p-noise comes from SOURCE.
require_replacement() {
    local found
    found=$(cargo tree --quiet --invert libp2p-noise --depth 0 "${@:2}")
    [[ $found == *"($1"* ]] || fail "the project has $found, instead of the replacement from $1"
}
