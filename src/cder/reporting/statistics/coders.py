"""How well two coders agree on the AUs, and on their sides."""

from collections import defaultdict

from cder.reporting.rows import Row, Rows, grouped
from cder.study.aus import parse_aus


def coder_agreement(samples: Rows) -> Rows:
    """Over the samples that have `aus_2`: a row for all, then one for each of several tasks."""
    twice = [row for row in samples if row["aus_2"]]
    tasks = grouped((row for row in twice if row["task"]), "task")
    parts = {None: twice} | (tasks if len(tasks) > 1 else {})
    return [{"task": task} | _agreement(rows) for task, rows in parts.items() if rows]


def _agreement(samples: Rows) -> Row:
    pairs = [(_sides(row["aus"]), _sides(row["aus_2"])) for row in samples]
    first, second = (sum(len(pair[coder]) for pair in pairs) for coder in (0, 1))
    same_side = [one[au] == other[au] for one, other in pairs for au in one.keys() & other.keys()]
    return {
        "samples": len(samples),
        "aus_1": first,
        "aus_2": second,
        "aus_shared": len(same_side),
        "r": 2 * len(same_side) / (first + second),
        "laterality": sum(same_side) / len(same_side) if same_side else None,
    }


def _sides(cell: str | None) -> dict[int, set[str]]:
    """Each AU's sides. An AU without one is on both, so `L12+R12` is the same as `12`."""
    sides: dict[int, set[str]] = defaultdict(set)
    for unit in parse_aus(cell or ""):
        sides[unit.number] |= set(unit.side or "LR")
    return sides
