"""Settings of the emotion rules and of the line between micro- and macro-expressions."""

from typing import Literal

from pydantic import Field

from cder.study.settings.base import Section


class LabelSettings(Section):
    scheme: Literal["cder", "casme2"] = "cder"
    """The rules from AUs to an emotion: CDER-SME's Algorithm 1 or CASME II's Table 3. A sheet's
    own `emotion` wins over both."""
    micro_total_s: float = Field(default=0.5, ge=0)
    """An expression that takes less than this from onset to offset is a micro-expression."""
    micro_rise_s: float = Field(default=0.25, ge=0)
    """So is one that takes less than this from onset to apex. 0 turns a limit off."""
