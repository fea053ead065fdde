"""Runs the benchmarks in this folder, or those named, and prints one table.

A benchmark is a module with `measure() -> list[dict]`. A row has `work`, `beside`, `ours_s`,
`theirs_s` and `target`: the least `theirs_s / ours_s` that meets it, or None. A row that measures
something other than seconds names it in `unit`.
"""

import os
import platform
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

HEADER = ("Work", "Beside", "Ours", "Theirs", "Ratio", "Target")


def measure_module(name: str) -> list[dict]:
    return import_module(name).measure()


def cells(row: dict) -> tuple[str, ...]:
    ratio, target = row["theirs_s"] / row["ours_s"], row["target"]
    figures = (f"{row[key]:.4g} {row.get('unit', 's')}" for key in ("ours_s", "theirs_s"))
    verdict = f"{target:.3g}×, {'met' if ratio >= target else 'MISSED'}" if target else ""
    return row["work"], row["beside"], *figures, f"{ratio:.2f}×", verdict


def main(names: list[str]) -> None:
    files = sorted(Path(__file__).parent.glob("*.py"))
    names = names or [file.stem for file in files if "\ndef measure() " in file.read_text()]
    rows = []
    for name in names:
        print(f"Measuring {name} ...", file=sys.stderr, flush=True)
        # A process each, so that one's thread settings and warm caches are not another's.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            rows += pool.submit(measure_module, name).result()
    table = [HEADER, *map(cells, rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    table.insert(1, tuple("-" * width for width in widths))
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    for line in table:
        print("|", " | ".join(map(str.ljust, line, widths)), "|")


if __name__ == "__main__":
    main(sys.argv[1:])
