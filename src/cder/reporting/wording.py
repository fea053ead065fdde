"""Numbers and lists as a reader expects them."""

from collections.abc import Iterable

NOTHING = "–"


def number(value: float | None, digits: int = 2) -> str:
    return NOTHING if value is None else f"{value:z,.{digits}f}".replace("-", "−")


def p_value(p: float | None) -> str:
    """As the APA prints it."""
    if p is None:
        return NOTHING
    return "< .001" if p < 0.001 else f"{p:.3f}".removeprefix("0")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last
