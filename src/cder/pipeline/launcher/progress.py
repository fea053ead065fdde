"""Follows Snakemake's log, to show progress by stage and to remember which jobs failed."""

import logging
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TimeElapsedColumn
from snakemake.logging import logger
from snakemake_interface_logger_plugins.common import LogEvent

from cder.pipeline.summary import Failure

# In a log file, a line for every job would be thousands.
_LINES_PER_STAGE = 5
_ABOUT_FAILED_JOBS = ("CalledProcessError", "a job execution failed", "job did not complete")
_INTERRUPTED = "on user request"
_PREAMBLE = (LogEvent.WORKFLOW_STARTED, LogEvent.RESOURCES_INFO)


class Observer(logging.Handler):
    def __init__(self, workflow: Any, *, show_progress: bool) -> None:
        super().__init__()
        asked = workflow.output_settings
        self._takes_over = show_progress and not (
            asked.verbose or asked.printshellcmds or asked.quiet
        )
        if self._takes_over:
            _filter_terminal(lambda record: getattr(record, "event", None) not in _PREAMBLE)
        self._workflow = workflow
        self._stage_of: dict[int, str] = {}
        self._done: Counter[str] = Counter()
        self._totals: Counter[str] = Counter()
        self._bars: dict[str, TaskID] = {}
        self._progress: Progress | None = None
        self.failures: list[Failure] = []
        self.interrupted = False

    def start(self) -> None:
        logger.addHandler(self)
        if not self._takes_over:
            return
        _filter_terminal(_is_news)
        console = Console(stderr=True)
        columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
        self._progress = Progress(*columns, console=console, disable=not console.is_terminal)
        self._progress.start()

    def stop(self) -> None:
        logger.removeHandler(self)
        if self._progress is not None and not self._progress.disable:
            self._progress.stop()

    def emit(self, record: logging.LogRecord) -> None:
        facts = vars(record)
        event = facts.get("event")
        if event == LogEvent.JOB_INFO and facts["log"]:
            self._stage_of[facts["jobid"]] = facts["rule_name"]
            self._show(facts["rule_name"])
        elif event == LogEvent.JOB_FINISHED and facts["job_id"] in self._stage_of:
            stage = self._stage_of[facts["job_id"]]
            self._done[stage] += 1
            self._show(stage, finished=True)
        elif event in (LogEvent.JOB_ERROR, LogEvent.GROUP_ERROR):
            for job in facts.get("job_error_info", [facts]):
                logs = tuple(Path(log) for log in [*job["log"], *facts.get("aux_logs", [])])
                self.failures.append(Failure(job["rule_name"], logs))
        elif event is None and _INTERRUPTED in record.getMessage():
            self.interrupted = True

    def _show(self, stage: str, *, finished: bool = False) -> None:
        if self._progress is None:
            return
        if stage not in self._bars:
            # Counted when the stage begins, since the folds are unknown before the checkpoint.
            jobs = self._workflow.dag.needrun_jobs(exclude_finished=False)
            self._totals[stage] = sum(job.rule.name == stage for job in jobs)
            self._bars[stage] = self._progress.add_task(stage, total=self._totals[stage])
        done, total = self._done[stage], max(self._totals[stage], 1)
        self._progress.update(self._bars[stage], completed=done)
        step = done * _LINES_PER_STAGE // total > (done - 1) * _LINES_PER_STAGE // total
        if self._progress.disable and finished and step:
            self._progress.console.print(f"{stage}: {done}/{total}", highlight=False)


def _filter_terminal(keep: Callable[[logging.LogRecord], bool]) -> None:
    """Snakemake's log file still gets everything."""
    for handler in logger.handlers:
        if handler.name == "DefaultStreamHandler":
            handler.addFilter(keep)


def _is_news(record: logging.LogRecord) -> bool:
    """Warnings and errors, but for those about a failed job, which the summary explains."""
    about_a_job = getattr(record, "event", None) in (LogEvent.JOB_ERROR, LogEvent.GROUP_ERROR)
    about_a_job |= any(words in record.getMessage() for words in _ABOUT_FAILED_JOBS)
    return record.levelno >= logging.WARNING and not about_a_job
