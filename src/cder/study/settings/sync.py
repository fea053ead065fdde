"""Settings of synchronisation and registration."""

from typing import Literal

from pydantic import Field

from cder.study.settings.base import Section


class SyncSettings(Section):
    method: Literal["auto", "paper"] = "auto"
    """`auto` uses all the evidence that a recording has; `paper` only the clock's first tick."""
    max_uncertainty_frames: float = Field(default=1 / 3, gt=0)
    """`auto` refuses a pair whose offset is in doubt by more than this many frame intervals."""
    registration: bool = True
    """Register the views by their shared motion. Off, with `paper`, the event crop needs landmarks
    on the reconstruction, as in the paper."""
    reader: Literal["learned", "tesseract"] = "learned"
    """How the clock is read in the video: by the looks of its own digits, or by Tesseract."""
    clock_photo: str | None = None
    """A photograph of the display alone, relative to the study, to find it in the video by ORB."""
    event_threshold: int | None = Field(default=None, gt=0)
    """Θ of the paper's Eq. 1, in events. Empty: derived from the noise."""
    positive_only: bool = False
    """Count only ON events towards Θ, as Eq. 1 is printed."""
