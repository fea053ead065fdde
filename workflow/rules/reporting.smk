# What people read, cite and publish.


stage = session.stage("stats")
rule stats:
    """Target: the statistics of a data set paper."""
    input: stage.needs
    output:
        report(directory("results/stats"), patterns=["{table}.csv"], category="Study statistics"),
    log: "results/logs/stats.log"
    params: ticket=stage.ticket
    threads: stage.threads
    resources: mem_mb=stage.mem_mb, runtime=stage.runtime
    conda: ENV
    script: JOB


stage = session.stage("figures")
rule figures:
    """Draw one subject's recordings and samples for the report."""
    input: stage.needs
    output: "results/figures/{job}.npz"
    log: "results/logs/figures/{job}.log"
    params: ticket=stage.ticket
    threads: stage.threads
    resources: mem_mb=stage.mem_mb, runtime=stage.runtime
    conda: ENV
    script: JOB


stage = session.stage("report")
rule report:
    """Target: the study at a glance, and a page for each recording."""
    input: stage.needs
    output:
        report("results/report.html", caption="../report/overview.rst", category="Report"),
        directory("results/report"),
    log: "results/logs/report.log"
    params: ticket=stage.ticket
    threads: stage.threads
    resources: mem_mb=stage.mem_mb, runtime=stage.runtime
    conda: ENV
    script: JOB


rule dataset:
    """Target: all that `cder.load_dataset` opens."""
    input: session.target("dataset")


stage = session.stage("inputs")
rule inputs:
    """List the caches that hold each sample's model inputs."""
    input: stage.needs
    output: "results/inputs.parquet"
    log: "results/logs/inputs.log"
    params: ticket=stage.ticket
    threads: stage.threads
    resources: mem_mb=stage.mem_mb, runtime=stage.runtime
    conda: ENV
    script: JOB


stage = session.stage("release")
rule release:
    """Target: the data set as it may be published."""
    input: stage.needs
    output:
        directory("results/release"),
        "results/release_ids.csv",
    log: "results/logs/release.log"
    params: ticket=stage.ticket
    threads: stage.threads
    resources: mem_mb=stage.mem_mb, runtime=stage.runtime
    conda: ENV
    script: JOB
