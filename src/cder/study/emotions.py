"""From action units to an emotion, by the rules of either paper."""

from collections.abc import Iterable

from cder.errors import SetupError
from cder.study.aus import au_numbers

OTHERS = "others"

# The first emotion wins that has a combination whose AUs are all present.
RULES: dict[str, dict[str, list[set[int]]]] = {
    # CDER-SME, Algorithm 1.
    "cder": {
        "happiness": [{12}, {6}, {28}],
        "surprise": [{2}],
        "anger": [{16}, {22}, {23}],
        "fear": [{1, 4, 5, 25}],
        "disgust": [{7}, {24}],
        "sadness": [{4, 5}, {43}],
    },
    # CASME II, Table 3. It states no priority, so its rows are taken in order.
    "casme2": {
        "happiness": [{6}, {12}],
        "disgust": [{9}, {10}, {4, 7}],
        "surprise": [{2}, {25}],
        "repression": [{15}, {17}],
    },
}


def emotion(aus: str | int | Iterable[str | int], scheme: str = "cder") -> str:
    """The emotion of a combination such as `"L12+4"` or `[12, 4]`, in lower case.

    Sides and intensities are ignored. Raises SetupError for an unknown AU or scheme.
    """
    if scheme not in RULES:
        raise SetupError(f"Unknown scheme {scheme!r}; choose {' or '.join(map(repr, RULES))}.")
    present = au_numbers(
        "+".join(map(str, aus))
        if isinstance(aus, Iterable) and not isinstance(aus, str)
        else str(aus)
    )
    for name, combinations in RULES[scheme].items():
        if any(combination <= present for combination in combinations):
            return name
    return OTHERS
