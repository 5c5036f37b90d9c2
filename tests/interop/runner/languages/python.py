"""The Python peer."""

import json
from pathlib import Path

from ..install import conda_toolchain, once, output_of, require
from ..paths import SOURCES, TOOLS
from ..peer import Peer, by_subcommand
from ..process import Command

SOURCE = SOURCES / "python"
REPORTED_PACKAGES = {"libp2p", "kyber-py", "cryptography"}


def environment(name: str, requirements: Path) -> Path:
    """A virtual environment with these requirements. Returns its `python`."""
    toolchain = conda_toolchain("python")
    directory = TOOLS / "python" / name
    python = directory / "bin" / "python"

    def install() -> None:
        # py-libp2p needs fastecdsa, which is compiled here against the toolchain's GMP.
        compiler = {"CC": require("cc")}
        create = Command([toolchain / "bin" / "python", "-m", "venv", "--without-pip"])
        # The toolchain lends its pinned pip and setuptools.
        output_of(create.plus("--system-site-packages", directory))
        pip = Command([python, "-m", "pip", "install", "--no-deps"], compiler)
        output_of(pip.plus("--no-build-isolation", "--requirement", requirements))

    once(
        f"the PyPI packages of the {name}", directory, [SOURCE / "conda.txt", requirements], install
    )
    return python


def install() -> Path:
    return environment("peer", SOURCE / "requirements.txt")


def build() -> Peer:
    python = Command([install()], directory=SOURCE)
    versions = {"python": output_of(python.plus("--version")).split()[1]}
    for package in json.loads(output_of(python.plus("-m", "pip", "list", "--format=json"))):
        if package["name"] in REPORTED_PACKAGES:
            versions[package["name"]] = package["version"]
    commands = by_subcommand(python.plus("-m", "hfs_peer"))
    return Peer(commands, commands, versions)
