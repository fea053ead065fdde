# From the tiers to the scores.


stage = session.stage("splits")
checkpoint splits:
    """Choose each model's samples, and list its folds."""
    input: stage.needs
    output:
        "results/folds/trials.json",
        report("results/splits.parquet", category="Training"),
    log: "results/logs/splits.log"
    params: ticket=stage.ticket
    threads: stage.threads
    resources: mem_mb=stage.mem_mb, runtime=stage.runtime
    conda: ENV
    script: JOB


stage = session.stage("fold")
rule fold:
    """Train one model without one subject, and predict that subject."""
    input: stage.needs
    output:
        "results/folds/{job}.npz",
        "results/models/{job}.npz",
    log: "results/logs/fold/{job}.log"
    params: ticket=stage.ticket
    threads: stage.threads
    resources: mem_mb=stage.mem_mb, runtime=stage.runtime, gpu=stage.gpu
    group: stage.group
    conda: ENV
    script: JOB


stage = session.stage("train")
rule train:
    """Target: predictions and scores, pooled over the folds."""
    input: stage.needs, session.folds(checkpoints.splits)
    output:
        report("results/predictions.parquet", category="Training"),
        report("results/metrics.parquet", category="Training"),
        report("results/scores.parquet", category="Training"),
        report("results/comparisons.parquet", category="Training"),
        report("results/classes.parquet", category="Training"),
        report("results/confusion.parquet", category="Training"),
    log: "results/logs/train.log"
    params: ticket=stage.ticket
    threads: stage.threads
    resources: mem_mb=stage.mem_mb, runtime=stage.runtime
    conda: ENV
    script: JOB


stage = session.stage("predict")
rule predict:
    """Target of `cder predict`: another study's models on these samples."""
    input: stage.needs
    output: "results/predicted.parquet"
    log: "results/logs/predict.log"
    params: ticket=stage.ticket
    threads: stage.threads
    resources: mem_mb=stage.mem_mb, runtime=stage.runtime, gpu=stage.gpu
    conda: ENV
    script: JOB
