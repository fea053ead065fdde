"""What the report is made from."""

from dataclasses import dataclass
from functools import cached_property

from numpy.typing import NDArray

from cder.errors import Reason
from cder.reporting.rows import Row, Rows, grouped
from cder.study.config import Config

Drawn = tuple[dict[str, NDArray], Row]
"""The curves and JPEG files of a recording or a sample, and the facts that go with them."""


@dataclass(frozen=True)
class Results:
    title: str
    config: Config
    recordings: Rows
    """The sheet's rows."""
    samples: Rows
    """The labels table's rows, with their tiers."""
    alignments: Rows
    """Of the recordings that have events and are not excluded."""
    statistics: dict[str, Rows]
    scores: Rows
    comparisons: Rows
    confusion: Rows
    training_notes: list[str]
    file_names: dict[tuple[str, str], str]
    """By `recording` or `sample` and its id, a name that is safe in a path and in a link."""

    @cached_property
    def included(self) -> Rows:
        return [row for row in self.samples if row["reason"] != Reason.EXCLUDED]

    @cached_property
    def samples_of(self) -> dict[str, Rows]:
        found = grouped(self.samples, "recording")
        return {row["recording"]: found.get(row["recording"], []) for row in self.recordings}

    @cached_property
    def alignment_of(self) -> dict[str, Row]:
        return {row["recording"]: row for row in self.alignments}

    def page(self, recording: str) -> str:
        return f"{self.file_names['recording', recording]}.html"

    def anchor(self, sample: str) -> str:
        return f"sample-{self.file_names['sample', sample]}"
