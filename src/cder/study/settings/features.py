"""Settings of the video and event features."""

from typing import Annotated, Literal

from pydantic import Field

from cder.study.settings.base import Section

_Count = Annotated[int, Field(ge=1, le=32)]
_Side = Annotated[int, Field(ge=96, le=1024)]


class FlowSettings(Section):
    size: int = Field(default=28, ge=8, le=1024)
    """Side of the flow image that models get, in pixels."""
    crop_size: int = Field(default=128, ge=32, le=1024)
    """Side of the face crop that the flow is computed on, in pixels."""
    subtract_nose: bool = True
    """Subtract the mean flow of the nose, which moves with the head but not with expressions."""
    data_weight: float = Field(default=0.15, gt=0, le=10)
    """TV-L1's λ. A smaller value gives smoother flow."""


class VoxelSettings(Section):
    size: int = Field(default=56, ge=16, le=512)
    """Side of the voxel grids and the event frame, in pixels."""
    bins: int = Field(default=5, ge=1, le=64)
    """Time bins of each voxel grid."""
    step_s: float | None = Field(default=None, gt=0, le=10)
    """The short window is the last step before the apex, the middle one the last two, in seconds.
    Empty: one frame interval, as in the paper. The long window runs from onset to apex."""
    contrast: float = Field(default=0.2, gt=0, le=2)
    """C of the paper's Eq. 3: the step in log intensity that one event stands for."""
    expansion_s: float = Field(default=0.5, ge=0, le=5)
    """If the reconstruction shows no face, its window grows by this much on both sides, in
    seconds."""


class LbpTopSettings(Section):
    radii: tuple[_Count, _Count, _Count] = (1, 1, 4)
    """Radii along x, y and time, in pixels and frames."""
    blocks: tuple[_Count, _Count] = (5, 5)
    """Rows and columns of blocks, each with its own histograms."""
    size: tuple[_Side, _Side] = (280, 340)
    """Width and height of the registered face, in pixels."""
    model_face: str | None = None
    """A picture of a frontal, neutral face to register all faces to, relative to the study.
    Empty: a built-in average shape."""


class VoltmeterSettings(Section):
    camera: Literal["dvs346", "dvs240"] = "dvs346"
    """The sensor whose noise and thresholds DVS-Voltmeter imitates."""
    seed: int = Field(default=0, ge=0)
    """Seed of the sensor's noise."""
