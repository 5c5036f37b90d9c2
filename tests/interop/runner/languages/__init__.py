"""How each peer is installed and built."""

from collections.abc import Callable, Mapping
from functools import partial

from ..peer import Peer
from . import kubo, nim, python, rust, typescript

# Rust is built after Rust-pure, which leaves the default back end in cargo's own directory.
BUILDERS: Mapping[str, Callable[[], Peer]] = {
    "Rust-pure": partial(rust.build, "pure", "--no-default-features"),
    "Rust": partial(rust.build, "default"),
    "JS": typescript.build,
    "Python": python.build,
    "Nim": nim.build,
    "Kubo": kubo.build,
}
