"""Identifies files and folders by their content, so that moving or copying one changes nothing."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cder.media.store import atomic
from cder.pipeline.keys import KEY_LENGTH, digest

# A larger file is sampled: reading a study's terabytes would take longer than processing them.
WHOLE_BYTES = 64 << 20
_BLOCKS, _BLOCK_BYTES = 256, 64 << 10
_LITTER = {"thumbs.db", "desktop.ini"}


@dataclass(frozen=True)
class Source:
    """One of the user's files or folders, as it was when the run was planned."""

    path: str
    fingerprint: str
    stamp: str
    bytes: int

    def unchanged(self) -> bool:
        path = Path(self.path)
        return _stamp(path)[0] == self.stamp or fingerprint(path) == self.fingerprint


class Fingerprints:
    """Remembers fingerprints by what `stat` says, so that an unchanged file is read only once."""

    def __init__(self, memory: Path) -> None:
        self._memory = memory
        self._known: dict[str, str] = {}
        self._used: dict[str, str] = {}
        with suppress(FileNotFoundError, ValueError):
            self._known = json.loads(memory.read_text())

    def source(self, path: Path) -> Source:
        stamp, size = _stamp(path)
        if stamp not in self._used:
            self._used[stamp] = self._known.get(stamp) or fingerprint(path)
        return Source(str(path), self._used[stamp], stamp, size)

    def save(self) -> None:
        if self._used != self._known:
            with atomic(self._memory) as temporary:
                temporary.write_text(json.dumps(self._used))


def fingerprint(path: Path) -> str:
    """A hash of a file's content, or of the names and contents of all files below a folder."""
    if path.is_dir():
        return digest({name: fingerprint(path / name) for name, _ in _files(path)})
    size = path.stat().st_size
    hashed = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        if size <= WHOLE_BYTES:
            hashed.update(file.read())
        else:
            for block in range(_BLOCKS):
                file.seek(block * (size - _BLOCK_BYTES) // (_BLOCKS - 1))
                hashed.update(file.read(_BLOCK_BYTES))
    return hashed.hexdigest()[:KEY_LENGTH]


def _stamp(path: Path) -> tuple[str, int]:
    """A hash of what `stat` says, and the size in bytes."""
    files = sorted(_files(path)) if path.is_dir() else [("", path.stat())]
    # Programs can set the modification time back, but not the change time.
    facts = [(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for name, s in files]
    return digest([str(path), facts]), sum(stat.st_size for _, stat in files)


def _files(folder: Path | str, prefix: str = "") -> Iterator[tuple[str, os.stat_result]]:
    """Every file below the folder, but for what file managers drop there."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith(".") or entry.name.lower() in _LITTER:
                continue
            if entry.is_file():
                yield prefix + entry.name, entry.stat()
            elif entry.is_dir(follow_symlinks=False):
                yield from _files(entry.path, f"{prefix}{entry.name}/")
