"""The TypeScript peer. Node runs its source as it is."""

import json
import os
import shutil
from pathlib import Path

from ..install import conda_toolchain, once, output_of
from ..paths import SOURCES, TOOLS
from ..peer import Peer, by_subcommand
from ..process import Command

SOURCE = SOURCES / "typescript"
# Node looks for packages beside the source, so a copy of the source goes to the packages.
PROJECT = TOOLS / "typescript" / "project"
REPORTED_PACKAGES = ["libp2p", "@libp2p/noise", "@libp2p/yamux", "@noble/post-quantum"]


def install() -> Path:
    """Returns the directory of `node` and `npm`."""
    programs = conda_toolchain("typescript") / "bin"

    def install_packages() -> None:
        _copy_source()
        output_of(in_project(programs, "npm").plus("ci", "--include=dev", "--no-audit"))

    manifests = [SOURCE / "package.json", SOURCE / "package-lock.json"]
    once("the npm packages", PROJECT, manifests, install_packages)
    _copy_source()
    return programs


def in_project(programs: Path, name: str) -> Command:
    path = os.pathsep.join(map(str, [programs, PROJECT / "node_modules/.bin", *os.get_exec_path()]))
    return Command([name], {"PATH": path}, PROJECT)


def build() -> Peer:
    node = in_project(install(), "node")
    versions = {"node": output_of(node.plus("--version")).strip().removeprefix("v")}
    for package in REPORTED_PACKAGES:
        manifest = PROJECT / "node_modules" / package / "package.json"
        versions[package] = json.loads(manifest.read_text())["version"]
    commands = by_subcommand(node.plus("src/main.ts"))
    return Peer(commands, commands, versions)


def _copy_source() -> None:
    shutil.rmtree(PROJECT / "src", ignore_errors=True)
    ignore = shutil.ignore_patterns("node_modules")
    shutil.copytree(SOURCE, PROJECT, ignore=ignore, dirs_exist_ok=True)
