"""Collecting a study's mistakes, so that the user hears of all of them at once."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches

from cder.errors import SetupError

MAX_LISTED = 200


@dataclass
class Findings:
    """Sentences for the user. Each begins with the file and, where there is one, the row."""

    problems: list[str] = field(default_factory=list)
    """What must be put right."""
    notes: list[str] = field(default_factory=list)
    """What is allowed but may not be meant."""

    def raise_problems(self) -> None:
        if not self.problems:
            return
        if len(self.problems) == 1:
            raise SetupError(self.problems[0])
        lines = [f"{len(self.problems)} problems:"]
        lines += [f"- {problem}" for problem in self.problems[:MAX_LISTED]]
        if len(self.problems) > MAX_LISTED:
            lines.append(f"... and {len(self.problems) - MAX_LISTED} more; `cder check` lists all.")
        raise SetupError("\n".join(lines))


def closest(word: str, choices: Iterable[str], cutoff: float = 0.7) -> str | None:
    """The choice that `word` most likely misspells, if any is near."""
    folded = {choice.casefold(): choice for choice in choices}
    matches = get_close_matches(word.casefold()[:200], folded, n=1, cutoff=cutoff)
    return folded[matches[0]] if matches else None


def quote(value: object) -> str:
    """A user's value for a message: short, on one line, and with invisible characters shown."""
    text = str(value)
    text = text if len(text) <= 120 else f"{text[:117]}..."
    return f"'{text}'" if text.isprintable() else repr(text)


def some(items: Iterable[str], limit: int = 8) -> str:
    """The first few items, and how many more there are."""
    listed = list(items)
    rest = f" and {len(listed) - limit} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + rest
