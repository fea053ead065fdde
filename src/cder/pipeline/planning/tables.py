"""The jobs that write the labels, alignment and QC tables."""

from cder.pipeline import costs
from cder.pipeline.plan import Job, Plan
from cder.pipeline.planning.features import MARKS, FeatureJobs, cells

_EVERY_RECORDING = ("recording", "subject", "exclude", "extra")
_EVERY_SAMPLE = ("sample", "recording", "exclude", "extra")


def _listed(plan: Plan, recording: tuple[str, ...], sample: tuple[str, ...]) -> dict[str, object]:
    """Both sheets, with these columns besides the ids, the exclusions and the unknown ones."""
    return {
        "recordings": [cells(row, *_EVERY_RECORDING, *recording) for row in plan.study.recordings],
        "samples": [cells(row, *_EVERY_SAMPLE, *sample) for row in plan.study.samples],
    }


def add_labels(plan: Plan, features: FeatureJobs) -> Job:
    estimating = [
        features.clips[name]
        for name, batch in features.batches.items()
        if any(s.apex is None and s.apex_time is None for part in batch.values() for s in part)
    ]
    sheets = _listed(
        plan,
        ("task", "condition", "stress_rating", "source"),
        (*MARKS, "aus", "aus_2", "emotion", "kind"),
    )
    return plan.add(
        "labels",
        "results/labels.parquet",
        sheets | {"frames": features.frames, "clips": estimating},
        settings={"labels": plan.config.labels.model_dump()},
        cost=costs.table(len(plan.study.samples)),
    )


def add_sync(plan: Plan, features: FeatureJobs) -> Job:
    recordings = [cells(row, *_EVERY_RECORDING) for row in plan.study.recordings if row.events]
    return plan.add(
        "sync",
        "results/alignment.parquet",
        {"recordings": recordings, "alignments": features.alignments},
        settings={"sync": plan.config.sync.model_dump(exclude={"clock_photo"})},
        cost=costs.table(len(recordings)),
    )


def add_qc(plan: Plan, features: FeatureJobs, sync: Job) -> Job:
    batches = {"clips": [*features.clips.values()], "event_crops": [*features.event_crops.values()]}
    return plan.add(
        "qc",
        "results/qc.parquet",
        _listed(plan, (), ()) | batches,
        settings={"qc": plan.config.qc.model_dump()},
        # Whoever reads the tiers will want to see the alignments behind them.
        after=[sync],
        cost=costs.table(len(plan.study.samples)),
    )
