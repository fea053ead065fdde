# One job for each of the study's tables. Each is a target too.


stage = session.stage("labels")
rule labels:
    """Target: emotion, kind and duration of each sample."""
    input: stage.needs
    output: report("results/labels.parquet", category="Samples")
    log: "results/logs/labels.log"
    params: ticket=stage.ticket
    threads: stage.threads
    resources: mem_mb=stage.mem_mb, runtime=stage.runtime
    conda: ENV
    script: JOB


stage = session.stage("sync")
rule sync:
    """Target: the alignment of each recording."""
    input: stage.needs
    output: report("results/alignment.parquet", category="Recordings")
    log: "results/logs/sync.log"
    params: ticket=stage.ticket
    threads: stage.threads
    resources: mem_mb=stage.mem_mb, runtime=stage.runtime
    conda: ENV
    script: JOB


stage = session.stage("qc")
rule qc:
    """Target: the tier of each sample."""
    input: stage.needs
    output: report("results/qc.parquet", category="Samples")
    log: "results/logs/qc.log"
    params: ticket=stage.ticket
    threads: stage.threads
    resources: mem_mb=stage.mem_mb, runtime=stage.runtime
    conda: ENV
    script: JOB
