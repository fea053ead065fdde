"""The commands that need no study."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from cder.cli.options import AsJson


def align(
    video: Annotated[Path, Argument(metavar="VIDEO", help="A video, or a folder of images.")],
    events: Annotated[Path, Argument(metavar="EVENTS", help="An event file.")],
    as_json: AsJson = False,
    method: Annotated[Literal["auto", "paper"], Option(help="As sync.method.")] = "auto",
    offset_s: Annotated[float | None, Option(help="A known offset, to check and keep.")] = None,
    fps: Annotated[float | None, Option(help="The frame rate of a folder of images.")] = None,
) -> None:
    """Align one video with one event file. Exit 1 if the pair is refused."""
    from cder.alignment.files import align

    alignment = align(video, events, method=method, fps=fps, offset_s=offset_s)
    row = {"recording": video.stem} | alignment.row()
    if as_json:
        print(json.dumps(row))
    else:
        for name, value in row.items():
            if value is not None:
                print(f"{name:<18} {value}")
    raise Exit(0 if alignment.status == "aligned" else 1)


def score(
    predictions: Annotated[
        Path, Argument(metavar="PREDICTIONS", help="A Parquet, CSV, TSV or XLSX table.")
    ],
    as_json: AsJson = False,
) -> None:
    """Score a table with the columns `label` and `predicted`: ACC, UF1 and UAR.

    If it has several values of `experiment`, `model` or `seed`, each is scored on its own as well.
    """
    from cder.pipeline.scoring import score_file

    pooled, parts = score_file(predictions)
    if as_json:
        groups = [names | asdict(scores) for names, scores in parts]
        print(json.dumps(asdict(pooled) | ({"groups": groups} if groups else {})))
        return
    for names, scores in parts or [({}, pooled)]:
        figures = f"n {scores.n}  ACC {scores.acc:.4f}  UF1 {scores.uf1:.4f}  UAR {scores.uar:.4f}"
        print(*(f"{name} {value}" for name, value in names.items()), figures, sep="  ")
