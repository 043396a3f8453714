"""A bug is a few edits of the source."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Edit:
    path: str
    old: str
    new: str


@dataclass(frozen=True)
class Bug:
    name: str
    shortcut: str
    edits: tuple[Edit, ...]

    @property
    def flags(self) -> list[str]:
        """For the simulator, which must run the subject that the bug is in."""
        path = self.edits[0].path
        if "/byzantine/" in path or "/verifiable/" in path:
            return ["--byzantine"]
        if "/crdt/" in path:
            return ["--crdt"]
        return ["--partitioned"] if "/partition/" in path else []


def bug(name: str, shortcut: str, *edits: Edit) -> Bug:
    return Bug(name, shortcut, edits)
