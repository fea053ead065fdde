"""Reads the study in the working directory, and plans all its jobs."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cder.pipeline.plan import Plan
from cder.pipeline.planning.features import FeatureJobs
from cder.pipeline.planning.reporting import add_inputs, add_release, add_report, add_stats
from cder.pipeline.planning.tables import add_labels, add_qc, add_sync
from cder.pipeline.planning.training import add_prediction, add_training, model_problems
from cder.study.config import load_config
from cder.study.problems import Findings
from cder.study.sheets import load_study


def build_plan(overrides: Mapping[str, Any] | None = None, trained: Path | None = None) -> Plan:
    """`trained` is a study whose models the target `predict` applies to this one."""
    import_from = [str(folder) for folder in (Path.cwd(), trained) if folder]
    sys.path += import_from
    config = load_config(Path.cwd(), overrides)
    Findings(problems=model_problems(config)).raise_problems()
    plan = Plan(config, load_study(Path.cwd(), config), import_from)

    features = FeatureJobs(plan)
    flow = [*features.flow(config).values()]
    labels, sync = add_labels(plan, features), add_sync(plan, features)
    qc = add_qc(plan, features, sync)
    train = add_training(plan, features, labels, qc)
    plan.targets["crops"] = [*features.clips.values(), *features.event_crops.values()]
    plan.targets["flow"] = flow
    tables = {"labels": labels, "sync": sync, "qc": qc}
    stats, inputs = add_stats(plan, labels, qc), add_inputs(plan, features)
    report = add_report(plan, features, tables | {"stats": stats}, train)
    add_release(plan, features, tables | {"inputs": inputs})
    plan.targets["dataset"] = [labels, qc, inputs]
    plan.targets["all"] = [labels, sync, qc, *flow, train, stats, inputs, report]
    if trained is not None:
        add_prediction(plan, features, labels, qc, trained)
    return plan
