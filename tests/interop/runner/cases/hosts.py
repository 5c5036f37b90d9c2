"""The hosts and the identity that several groups of runs share."""

from ..player import Player, Trait

# A rule names a peer before it starts, so this test identity is fixed.
KNOWN_ID = "12D3KooWPqT2nMDSiXUSx5D7fasaxhxKigVhcqfkKqrLghCq9jxz"
KNOWN = Trait("known id", ["--identity-seed", "11" * 32])

ONE_LINE = Player("Rust", host="hybrid")
ON_TRANSPORT = ONE_LINE.having(Trait("transport", ["--set-up", "transport"]))


def rule(name: str, text: str) -> Trait:
    return Trait(name, ["--known-peers", f"{KNOWN_ID} {text}"])
