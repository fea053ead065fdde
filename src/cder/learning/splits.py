"""Who is held out when."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from cder.errors import SetupError


@dataclass(frozen=True)
class Fold:
    subject: Hashable
    """Whose samples are tested."""
    train: list[int]
    """Positions among the samples, ascending."""
    test: list[int]


def splits(subjects: Sequence[Hashable], protocol: str = "loso") -> list[Fold]:
    """One fold per subject, in order of appearance; with `leave-one-sample-out`, one per sample."""
    everyone = range(len(subjects))
    if protocol == "leave-one-sample-out":
        if len(subjects) < 2:
            raise SetupError(f"Leaving one sample out needs two samples, not {len(subjects)}.")
        return [Fold(subjects[out], [i for i in everyone if i != out], [out]) for out in everyone]
    names = list(dict.fromkeys(subjects))
    if len(names) < 2:
        found = f"all samples are of subject {names[0]}" if names else "there are no samples"
        raise SetupError(
            f"Leaving one subject out needs at least two subjects, but {found}. Add subjects, or "
            "set the protocol to leave-one-sample-out for a score within one person."
        )
    return [
        Fold(
            name,
            [i for i in everyone if subjects[i] != name],
            [i for i in everyone if subjects[i] == name],
        )
        for name in names
    ]
