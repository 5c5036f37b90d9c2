"""What a run left behind."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .peer import Role
from .wire import Wire


@dataclass(frozen=True)
class Transcript:
    """One side of a run. `status` is `None` if the side did not exit by itself.

    `wire` is from the last connection through the relay, and `abandoned` from those before it.
    """

    peer: str
    status: int | None
    stdout: str
    stderr: str
    wire: Wire
    abandoned: Sequence[Wire] = ()

    def said(self, keyword: str) -> str | None:
        return value_of(keyword, self.stdout)

    @property
    def error(self) -> str:
        last_line = self.stderr.strip().rpartition("\n")[2]
        return value_of("ERROR", self.stderr) or last_line


Run = Mapping[Role, Transcript]


def value_of(keyword: str, output: str) -> str | None:
    """The rest of the first line that starts with `keyword`."""
    for line in output.splitlines():
        first_word, _, rest = line.partition(" ")
        if first_word == keyword:
            return rest
    return None
