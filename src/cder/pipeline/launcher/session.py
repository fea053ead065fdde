"""What the Snakefile's rules and hooks call. They hold no logic of their own."""

import os
import shlex
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

from filelock import FileLock, Timeout
from snakemake.logging import logger

from cder.errors import CderError, SetupError
from cder.face.models import fetch_models
from cder.pipeline.demo import simulate_shipped_demo
from cder.pipeline.job import RUN_PID
from cder.pipeline.launcher.forcing import Forced
from cder.pipeline.launcher.progress import Observer
from cder.pipeline.launcher.resources import Resources
from cder.pipeline.plan import RESULTS, Job
from cder.pipeline.planning.build import build_plan
from cder.pipeline.planning.training import add_folds, known_folds
from cder.pipeline.pruning import prune
from cder.pipeline.summary import print_failures, print_summary

TRAINED = "CDER_TRAINED"
"""The environment variable that names the study whose models the target `predict` applies."""

_PYTHON = sys.executable
_FACE_STAGES = {"align", "face_clips", "event_crops", "lbp_top"}


@contextmanager
def _plain_errors() -> Iterator[None]:
    """Snakemake would bury the message under a traceback through the Snakefile."""
    try:
        yield
    except (CderError, OSError) as error:
        sys.exit(str(error))


class Session:
    """One Snakemake process on the study in the working directory."""

    launched: ClassVar[bool] = False
    """Whether `cder run` started it, and wants progress by stage in place of Snakemake's log."""
    latest: ClassVar["Session | None"] = None

    def __init__(self, workflow: Any, overrides: Mapping[str, Any]) -> None:
        self._workflow = workflow
        self._forced: Forced | None = None
        self._finished = False
        self._lock = FileLock(RESULTS / ".lock", blocking=False)
        self._observer = Observer(workflow, show_progress=self.launched)
        trained = os.environ.get(TRAINED)
        # What a run with passing settings does not need may well be needed by the next.
        self._may_prune = not overrides and not trained
        with _plain_errors():
            if workflow.is_main_process:
                simulate_shipped_demo(overrides)
            self.plan = build_plan(overrides, Path(trained) if trained else None)
            if workflow.is_main_process:
                self._take_charge()
        self.resources = Resources(workflow, self.plan)
        os.environ[RUN_PID] = str(os.getpid())
        # Snakemake puts the interpreter's path into shell commands as it is, spaces and all.
        sys.executable = shlex.quote(_PYTHON)
        Session.latest = self

    def _take_charge(self) -> None:
        if not self._workflow.output_settings.dryrun:
            try:
                self._lock.acquire()
            except Timeout:
                raise SetupError(
                    f"Another run is working on the study {Path.cwd()}. Wait for it to end, or "
                    "stop it. A run that was killed holds no lock."
                ) from None
        self.plan.files.save()
        for note in self.plan.study.notes:
            logger.warning(f"Note: {note}")

    def stage(self, name: str) -> "Stage":
        return Stage(self, name)

    def target(self, name: str) -> Any:
        """The input function of a rule that only gathers other jobs."""
        return lambda _: self.inputs(self.plan.targets[name])

    def folds(self, checkpoint: Any) -> Any:
        """The input function for the folds, which are known once the checkpoint has run."""

        def outputs(_: object) -> list[str]:
            checkpoint.get()
            return self.inputs(add_folds(self.plan))

        return outputs

    def job(self, job_id: str) -> Job:
        # A cluster node, which runs a single job, has not been through the checkpoint.
        if job_id not in self.plan.jobs:
            known_folds(self.plan)
        if job_id not in self.plan.jobs:
            raise SetupError(
                f"The study has no job {job_id}. If its config, sheets or files were changed "
                "during the run, start the run again."
            )
        return self.plan.jobs[job_id]

    def inputs(self, jobs: list[Job], of: Job | None = None) -> list[str]:
        """The outputs of these jobs, as the inputs of another or of a target."""
        # Only now has Snakemake read its command line and chosen an executor.
        if self._forced is None:
            self._forced = Forced(self._workflow, self.plan)
            self.resources.limit_gpu()
        return self._forced.flagged(jobs, of)

    def start(self) -> None:
        """Before the first job."""
        if _FACE_STAGES & {job.rule.name for job in self._workflow.dag.needrun_jobs()}:
            # Compute nodes have no network. The download runs pip, and needs the true path.
            sys.executable = _PYTHON
            with _plain_errors():
                fetch_models(self.plan.config.face.models)
            sys.executable = shlex.quote(_PYTHON)
        self._observer.start()

    def finish(self, *, succeeded: bool) -> None:
        """After the last job. `cder run` also calls it if there was none, when no hook runs."""
        ran = self._lock.is_locked and self._workflow.executor_plugin and self._forced
        if self._finished or not ran:
            return
        self._finished = True
        self._observer.stop()
        if succeeded:
            if self._may_prune:
                known_folds(self.plan)
                prune(self.plan)
            print_summary(self.plan)
            self.plan.files.save()
        else:
            print_failures([] if self._observer.interrupted else self._observer.failures)


class Stage:
    """The functions that a rule names for its input, params, threads and resources."""

    def __init__(self, session: Session, name: str) -> None:
        self._session, self._name = session, name

    def _job(self, wildcards: Any) -> Job:
        return self._session.job(wildcards.get("job", self._name))

    def needs(self, wildcards: Any) -> list[str]:
        job = self._job(wildcards)
        return self._session.inputs(job.needs, job)

    def ticket(self, wildcards: Any) -> str:
        return self._session.plan.ticket(self._job(wildcards))

    def threads(self, wildcards: Any) -> int:
        return self._session.resources.threads(self._job(wildcards))

    def gpu(self, wildcards: Any) -> int:
        return self._session.resources.gpu(self._job(wildcards))

    def group(self, wildcards: Any) -> str | None:
        return "short_jobs" if self._job(wildcards).cost.short else None

    def mem_mb(self, wildcards: Any, attempt: int) -> int:
        return self._job(wildcards).cost.mem_mb * attempt

    def runtime(self, wildcards: Any, attempt: int) -> int:
        return self._job(wildcards).cost.minutes * attempt
