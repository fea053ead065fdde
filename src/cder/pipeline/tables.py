"""Writing the result tables."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from cder.media.store import write_table

_TYPES = {
    str: pa.string(),
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
    list: pa.list_(pa.float64()),
}


def write_rows(
    path: Path,
    columns: Mapping[str, type],
    rows: Sequence[Mapping[str, Any]],
    meta: Mapping[str, Any],
) -> None:
    """Write a table whose columns have these types even if it has no rows. NaN becomes null."""
    arrays = {
        name: pa.array([row.get(name) for row in rows], _TYPES[kind], from_pandas=True)
        for name, kind in columns.items()
    }
    write_table(path, pa.table(arrays), meta)


def carried_columns(carried: Iterable[Mapping[str, str | None]]) -> dict[str, type]:
    """The columns of the sheets that we don't know. They stay text."""
    return {name: str for cells in carried for name in cells}
