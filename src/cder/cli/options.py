"""Options that several commands have."""

from pathlib import Path
from typing import Annotated

from typer import Option

StudyFolder = Annotated[
    Path, Option("--directory", "-d", metavar="DIR", help="The study's folder.", show_default=False)
]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Preset = Annotated[
    str | None, Option(metavar="NAME", help="Start from a shipped config, such as a paper's.")
]
