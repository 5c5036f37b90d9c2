"""A Kubo daemon that knows nobody, and talks only to loopback."""

import json
import os
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

LOOPBACK = "127.0.0.1"
START_SECONDS = 60
POLL_SECONDS = 0.02

# On top of the `test` profile. Security protocols and muxers stay as Kubo ships them.
SETTINGS: dict[str, object] = {
    "Addresses.API": f"/ip4/{LOOPBACK}/tcp/0",
    "Addresses.Gateway": [],
    "AutoConf.Enabled": False,
    "AutoNAT.ServiceMode": "disabled",
    "AutoTLS.Enabled": False,
    "Bootstrap": [],
    "DNS.Resolvers": {},
    "Discovery.MDNS.Enabled": False,
    "HTTPRetrieval.Enabled": False,
    "Ipns.DelegatedPublishers": [],
    "Plugins.Plugins": {"telemetry": {"Disabled": True}},
    "Provide.Enabled": False,
    "Routing.DelegatedRouters": [],
    "Routing.Type": "none",
    "Swarm.DisableNatPortMap": True,
    "Swarm.EnableHolePunching": False,
    "Swarm.RelayClient.Enabled": False,
    "Swarm.RelayService.Enabled": False,
    # Joins a libp2p stream to a local socket, for the bulk transfer.
    "Experimental.Libp2pStreamMounting": True,
}


class KuboError(Exception):
    """The daemon did not start, or refused a command."""


@dataclass(frozen=True)
class Daemon:
    api_port: int

    def call(self, command: str, *arguments: str, flags: Sequence[str] = ()) -> list[Any]:
        """The JSON values that the command answers with."""
        query = "&".join([urlencode({"arg": arguments}, doseq=True), *flags])
        answer = self._request("POST", f"/api/v0/{command}?{query}")
        return [json.loads(line) for line in answer.splitlines()]

    def metrics(self) -> str:
        return self._request("GET", "/debug/metrics/prometheus")

    def _request(self, method: str, path: str) -> str:
        with closing(HTTPConnection(LOOPBACK, self.api_port)) as connection:
            connection.request(method, path)
            response = connection.getresponse()
            body = response.read().decode()
        if response.status != HTTPStatus.OK:
            raise KuboError(f"{path}: {body}")
        return body


@contextmanager
def running(repository: Path, listens_on: Sequence[str]) -> Iterator[Daemon]:
    environment = {**os.environ, "IPFS_PATH": str(repository), "IPFS_TELEMETRY": "off"}
    init = subprocess.run(["ipfs", "init", "--profile=test"], env=environment, capture_output=True)
    if init.returncode != 0:
        raise KuboError(f"`ipfs init` failed: {init.stderr.decode(errors='replace')}")
    _configure(repository / "config", {**SETTINGS, "Addresses.Swarm": listens_on})

    with subprocess.Popen(["ipfs", "daemon"], env=environment, stdout=subprocess.DEVNULL) as daemon:
        try:
            yield Daemon(_api_port(repository / "api", daemon))
        finally:
            daemon.terminate()


def _configure(path: Path, settings: dict[str, object]) -> None:
    config = json.loads(path.read_text())
    for name, value in settings.items():
        *parents, leaf = name.split(".")
        section = config
        for parent in parents:
            section = section.setdefault(parent, {})
        section[leaf] = value
    path.write_text(json.dumps(config))


def _api_port(announcement: Path, daemon: subprocess.Popen[bytes]) -> int:
    deadline = time.monotonic() + START_SECONDS
    while not announcement.exists():
        if daemon.poll() is not None:
            raise KuboError(f"the daemon exited with status {daemon.returncode}")
        if time.monotonic() > deadline:
            raise KuboError(f"the daemon did not start within {START_SECONDS} s")
        time.sleep(POLL_SECONDS)
    return int(announcement.read_text().rpartition("/")[2])
