"""Settings of the report and of the release."""

from cder.study.settings.base import Section


class ReportSettings(Section):
    title: str | None = None
    """The study's name on the report. Empty: the name of its folder."""


class ReleaseSettings(Section):
    licence: str | None = None
    """The terms on which the release may be used, as its data card states them."""
