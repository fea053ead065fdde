"""`cder run`: Snakemake, in this process, on the packaged workflow."""

import os
import re
from collections.abc import Sequence
from contextlib import chdir
from itertools import chain
from pathlib import Path

from snakemake.cli import main as snakemake

from cder.errors import SetupError
from cder.pipeline.launcher.packaged import ROOT
from cder.pipeline.launcher.session import TRAINED, Session

_SETS_CORES = re.compile(r"--(cores|jobs|profile|executor)\b|-[nkpfF]*[cje]")


def launch(study: Path, arguments: Sequence[str], trained: Path | None = None) -> int:
    """Run Snakemake with these targets and options in the study's folder; return its exit code."""
    if not study.is_dir():
        raise SetupError(f"There is no folder {study}. Make a study with `cder init`.")
    if trained is not None:
        os.environ[TRAINED] = str(trained.absolute())
    elif "predict" in arguments:
        raise SetupError("Name the trained study too: `cder predict TRAINED -d DIR`.")
    ours: dict[str, object] = {
        "--snakefile": ROOT / "Snakefile",
        "--workflow-profile": ROOT / "profiles" / "default",
        "--directory": study.absolute(),
    }
    if not any(map(_SETS_CORES.match, arguments)):
        ours["--cores"] = "all"
    Session.launched = True
    code = 0
    try:
        snakemake([*map(str, chain(*ours.items())), *_with_packaged_profile(arguments)])
    except SystemExit as stop:
        if isinstance(stop.code, str):
            raise SetupError(stop.code) from None
        code = stop.code or 0
    if Session.latest is not None and code == 0:
        with chdir(study):
            Session.latest.finish(succeeded=True)
    return code


def _with_packaged_profile(arguments: Sequence[str]) -> list[str]:
    """`--profile slurm` means ours, unless the user has a folder of that name."""
    options: list[str] = []
    for argument in arguments:
        options += argument.split("=", 1) if argument.startswith("--profile=") else [argument]
    for place, name in enumerate(options[1:], 1):
        if options[place - 1] == "--profile":
            folders = (Path(name), ROOT / "profiles" / name.removeprefix("profiles/"))
            options[place] = next((str(f.absolute()) for f in folders if f.is_dir()), name)
    return options
