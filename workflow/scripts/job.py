"""The script of every rule. The ticket names the stage and holds its arguments."""

import sys
from pathlib import Path

# A conda environment does not hold cder. Snakemake adds an installed one to the path; this is for
# a checkout.
sys.path.append(str(Path(__file__).parents[2] / "src"))

from cder.pipeline.job import run_job

run_job(snakemake.params.ticket, snakemake.threads, snakemake.log[0])  # noqa: F821
