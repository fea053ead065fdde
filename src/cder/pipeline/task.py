"""What every stage is told, beside its own arguments."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Task:
    outputs: list[Path]
    meta: dict[str, Any]
    """To be stored in each output: `stage`, `key`, `cder` (the version), `settings` and,
    unless it is a cache, `simulated`."""
    threads: int = 1
    face_models: Path | None = None

    @property
    def output(self) -> Path:
        return self.outputs[0]
