"""Threads and GPUs: a cluster job gets what its input calls for, a local one what is spare."""

import os
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Any

from cder.pipeline.plan import Job, Plan


class Resources:
    def __init__(self, workflow: Any, plan: Plan) -> None:
        self._workflow, self._plan = workflow, plan

    @property
    def _local(self) -> bool:
        return bool(self._workflow.is_main_process and self._workflow.local_exec)

    @cached_property
    def _pending(self) -> Counter[str]:
        jobs = [job for job in self._plan.jobs.values() if job.cost.most_threads > 1]
        return Counter(job.stage for job in jobs if not self._plan.is_current(job))

    def threads(self, job: Job) -> int:
        """Jobs side by side beat threads, so a job gets several only if its stage has few jobs."""
        if not self._local:
            return job.cost.threads
        spare = (self._workflow.resource_settings.cores or 1) // max(self._pending[job.stage], 1)
        return max(1, min(job.cost.most_threads, spare))

    def limit_gpu(self) -> None:
        """Unless the user says otherwise, one network at a time has a workstation's GPU."""
        if self._local and "gpu" not in list(self._workflow.global_resources):
            self._workflow.register_resource("gpu", 1)

    def gpu(self, job: Job) -> int:
        """On a cluster we cannot see the nodes, so only `device: cuda` asks for a GPU there."""
        if job.cost.device == "auto":
            return int(self._local and _has_gpu())
        return int(job.cost.device == "cuda")


def _has_gpu() -> bool:
    """Asking torch would add two seconds to every run."""
    return Path("/dev/nvidiactl").exists() and os.environ.get("CUDA_VISIBLE_DEVICES") != ""
