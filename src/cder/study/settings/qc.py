"""The optional pass marks of tier 3. They are off by default: they favour large expressions."""

from pydantic import Field

from cder.study.settings.base import Section


class QcSettings(Section):
    min_correlation: float | None = Field(default=None, ge=-1, le=1)
    """The least `c_star`, the peak correlation of the two cameras' motion, that passes."""
    max_lag_s: float | None = Field(default=None, ge=0)
    """The largest absolute `lag_s`, the shift at that peak, that passes."""
    max_pdr: float | None = Field(default=None, ge=0)
    """The largest `pdr`, the distance of the two motion peaks over the duration, that passes."""
