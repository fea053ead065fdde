"""Digests of values and of source code, from which the jobs' keys and file names are made."""

import hashlib
import json
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

KEY_LENGTH = 16

_SOURCES = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^[ \t]*from (cder\b[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
# The settings' values are part of a key, so a new field or help text need rerun nothing.
_SETTINGS = ("cder.study.settings", "cder.study.config")
_PLAIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,47}")


def digest(value: object, default: Callable[[Any], object] | None = None) -> str:
    """A short hash of anything that JSON can hold; `default` stands in for what it cannot."""
    text = json.dumps(value, sort_keys=True, default=default)
    return hashlib.sha256(text.encode()).hexdigest()[:KEY_LENGTH]


def safe_name(name: str) -> str:
    """A file name for any id: the id itself if it is plain, else its plain parts and a hash."""
    if _PLAIN_NAME.fullmatch(name):
        return name
    plain = "_".join(re.findall(r"[A-Za-z0-9]+", name))[:40] or "id"
    return f"{plain}-{digest(name)[:8]}"


@cache
def source_hash(*modules: str) -> str:
    """A hash of these modules and of the cder modules that they import, directly or not.

    A module from outside cder must be imported already.
    """
    hashes: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        if module in hashes or module.startswith(_SETTINGS):
            continue
        hashes[module], imported = _read_module(module)
        waiting += imported
    return digest(hashes)


@cache
def _read_module(module: str) -> tuple[str, list[str]]:
    source = _file_of(module).read_bytes()
    named = []
    for home, names in _IMPORT.findall(source):
        named += [home, *(home + b"." + name for name in re.findall(rb"\w+", names))]
    imported = [name for name in map(bytes.decode, named) if _file_of(name).is_file()]
    return hashlib.sha256(source).hexdigest(), imported


def _file_of(module: str) -> Path:
    if module.partition(".")[0] != "cder":
        return Path(str(sys.modules[module].__file__))
    return _SOURCES.joinpath(*module.split(".")).with_suffix(".py")
