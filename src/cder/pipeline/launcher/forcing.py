"""Makes Snakemake go by the jobs' keys, and not by the clock."""

from pathlib import Path
from typing import Any

from snakemake.io import ancient

from cder.pipeline.plan import Job, Plan
from cder.pipeline.planning.training import known_folds

# Forcing a target forces the stages that do its work.
_STAGES_OF = {
    "sync": {"align"},
    "crops": {"face_clips", "event_crops"},
    "flow": {"optical_flow"},
    "train": {"fold"},
}


class Forced:
    """The jobs that must run although their outputs may exist: stale tables, what the user forces,
    and what follows either. Folds follow nothing, since their keys hash their inputs' content."""

    def __init__(self, workflow: Any, plan: Plan) -> None:
        self._stages: set[str] = set()
        self._jobs: set[Job] = set()
        # A cluster node runs the one job that it was told to.
        if workflow.is_main_process:
            self._find(workflow, plan)

    def _find(self, workflow: Any, plan: Plan) -> None:
        dag = workflow.dag
        named = {rule.name for rule in dag.forcerules}
        self._stages = named.union(*(_STAGES_OF.get(name, ()) for name in named))
        dag.forcerules.update(map(workflow.get_rule, self._stages))

        folds = known_folds(plan)
        self._jobs = {j for j in plan.jobs.values() if not dag.forcefiles.isdisjoint(j.outputs)}
        if any(fold in self or not plan.is_current(fold) for fold in folds):
            self._jobs.update(plan.stages["train"])
        for job in plan.jobs.values():
            follows = job.stage != "fold" and any(need in self for need in job.needs)
            if follows or (job.receipt and not plan.is_current(job)):
                self._jobs.add(job)
        outputs = (output for job in self._jobs for output in job.outputs)
        dag.forcefiles.update(output for output in outputs if Path(output).exists())

    def __contains__(self, job: Job) -> bool:
        return job in self._jobs or job.stage in self._stages

    def flagged(self, jobs: list[Job], consumer: Job | None) -> list[str]:
        """The jobs' outputs, as ancient inputs, so that their modification times do not count.

        Between two forced jobs an input must not be ancient: Snakemake would drop the second job,
        forced or not, and all that follows it.
        """
        passes_on = consumer is None or consumer in self
        return [
            output if passes_on and job in self else ancient(output)
            for job in jobs
            for output in job.outputs
        ]
