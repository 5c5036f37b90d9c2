"""A built implementation, as the runner starts it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from .process import Command

PORT_PLACEHOLDER = "{port}"


class Role(StrEnum):
    LISTENER = "listener"
    DIALER = "dialer"

    @property
    def other(self) -> "Role":
        return Role.DIALER if self is Role.LISTENER else Role.LISTENER


@dataclass(frozen=True)
class Peer:
    harness: Mapping[Role, Command]
    host: Mapping[Role, Command] = field(default_factory=dict)
    versions: Mapping[str, str] = field(default_factory=dict)


def by_subcommand(program: Command) -> dict[Role, Command]:
    return {Role.LISTENER: program.plus("listen"), Role.DIALER: program.plus("dial")}


def with_port(command: Command, port: int) -> Command:
    """Fills in the placeholder, or else adds the port as the last argument."""
    words = [str(word) for word in command.words]
    if not any(PORT_PLACEHOLDER in word for word in words):
        words.append(PORT_PLACEHOLDER)
    filled = [word.replace(PORT_PLACEHOLDER, str(port)) for word in words]
    return Command(filled, command.environment, command.directory)


def implementation_of(peer_name: str) -> str:
    """What a peer calls itself in its greeting: `Rust-pure` is `Rust`."""
    return peer_name.partition("-")[0]
