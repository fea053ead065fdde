"""The commands that make or check a study."""

import os
import re
import shlex
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from cder.cli.options import Preset, StudyFolder
from cder.errors import SetupError
from cder.simulation.plan import DISPLAYS, FAULTS, TICKS_S, StudyPlan

NewFolder = Annotated[Path, Argument(metavar="DIR", help="The new study's folder.")]
_COMPOSITE = "megc2019"


def _command(name: str, directory: Path) -> str:
    return f"`cder {name} -d {shlex.quote(str(directory))}`"


def init(directory: NewFolder, preset: Preset = None) -> None:
    """Start a study: a commented config and two sheets to fill in."""
    from cder.study.template import init_study

    for path in init_study(directory, preset):
        print(f"Wrote {path}")
    print(f"Fill in the sheets, then try {_command('check', directory)}.")


def check(directory: StudyFolder = Path()) -> None:
    """List every problem in a study's config, sheets and files. Exit 1 if there is one."""
    from cder.pipeline.planning.training import model_problems
    from cder.study.check import check_study

    sys.path.append(str(directory.absolute()))
    findings = check_study(directory, model_problems)
    for note in findings.notes:
        print(f"Note: {note}")
    for problem in findings.problems:
        print(f"Problem: {problem}")
    if count := len(findings.problems):
        print(f"{count} problem{'s' * (count > 1)}.")
        raise Exit(1)
    print(f"No problems. Next: {_command('run', directory)}.")


def import_study(
    dataset: Annotated[
        str,
        Argument(
            metavar="DATASET", help=f"casme2, samm, smic, casme_sq, casme3, mmew or {_COMPOSITE}."
        ),
    ],
    sources: Annotated[
        list[Path],
        Argument(
            metavar="SOURCE",
            help=f"The unpacked download. For {_COMPOSITE}: the casme2, smic and samm studies.",
        ),
    ],
    directory: NewFolder,
    sheet: Annotated[Path | None, Option(help="The coding sheet, if there are several.")] = None,
    frames: Annotated[
        str | None, Option(help="raw, selected or cropped, if the download has several.")
    ] = None,
    preset: Preset = None,
) -> None:
    """Make a study from a public data set, as it was downloaded."""
    from cder.study.importers.composite import import_composite
    from cder.study.importers.importing import import_dataset

    if dataset == _COMPOSITE:
        if sheet or frames or preset:
            raise SetupError(f"{_COMPOSITE} joins finished studies, and takes no options.")
        imported = import_composite(sources, directory)
    elif len(sources) > 1:
        raise SetupError("Name one SOURCE and one DIR. Put a path with spaces in quotation marks.")
    else:
        (source,) = sources
        imported = import_dataset(
            dataset, source, directory, sheet=sheet, frames=frames, preset=preset
        )
    print(imported.summary())


def _size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)[x×](\d+)", text.lower())):
        raise SetupError(f"Write a size as WIDTHxHEIGHT, such as 640x480, not as {text!r}.")
    return int(match[1]), int(match[2])


def simulate(
    directory: NewFolder,
    subjects: Annotated[int, Option(help="People, each with one recording.")] = StudyPlan.subjects,
    samples: Annotated[int, Option(help="Samples of each subject.")] = StudyPlan.samples,
    seed: int = StudyPlan.seed,
    portraits: Annotated[
        Path | None,
        Option(metavar="DIR", help="Photographs of neutral faces to animate, not drawn faces."),
    ] = None,
    faults: Annotated[
        str,
        Option(
            metavar="LIST",
            show_default=False,
            help="What goes wrong in each of the first recordings, such as "
            f"none,drift+no_clock. There are: {', '.join(FAULTS)}.",
        ),
    ] = "",
    video_size: Annotated[str, Option(metavar="WxH")] = "{}x{}".format(*StudyPlan.video_size),
    sensor_size: Annotated[str, Option(metavar="WxH")] = "{}x{}".format(*StudyPlan.sensor_size),
    events: Annotated[bool, Option(help="Film with the event camera too.")] = True,
    fps: Annotated[float, Option(show_default="29.97")] = StudyPlan.fps,
    exposure: Annotated[float | None, Option(help="As a share of the frame interval.")] = None,
    display: Annotated[str | None, Option(help=f"One of {', '.join(DISPLAYS)}.")] = None,
    tick_s: Annotated[float | None, Option(help=f"The clock's step, one of {TICKS_S}.")] = None,
    intensity: Annotated[float, Option(help="Scales every expression.")] = StudyPlan.intensity,
    pause_s: Annotated[float, Option(help="The mean rest between samples.")] = StudyPlan.pause_s,
    sway: Annotated[float, Option(help="Scales the head's motion.")] = StudyPlan.sway,
    cores: Annotated[int | None, Option(min=1, show_default="all")] = None,
) -> None:
    """Make a simulated study: camera files, sheets, and the truth behind them."""
    plan = StudyPlan(
        subjects=subjects,
        samples=samples,
        seed=seed,
        portraits=portraits,
        faults=tuple(faults.split(",")) if faults else (),
        video_size=_size(video_size),
        sensor_size=_size(sensor_size),
        events=events,
        fps=fps,
        exposure=exposure,
        display=display,
        tick_s=tick_s,
        intensity=intensity,
        pause_s=pause_s,
        sway=sway,
    )
    from cder.simulation.study import simulate_study

    simulate_study(directory, plan, workers=min(cores or os.cpu_count() or 1, subjects))
    print(f"Simulated {subjects * samples} samples in {directory}, with the truth in truth.json.")
    print(f"Next: {_command('run', directory)}.")
