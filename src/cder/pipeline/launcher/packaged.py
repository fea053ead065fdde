"""Where the Snakefile, its profiles and the demo's config lie: in the wheel, or the checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[2]
ROOT = _PACKAGE / "_workflow" if (_PACKAGE / "_workflow").is_dir() else _PACKAGE.parents[1]
