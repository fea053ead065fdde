# One job for each recording. None of them reads the samples sheet.


stage = session.stage("decode_events")
rule decode_events:
    """Decode an event file to Parquet."""
    input: stage.needs
    output: "results/events/{job}.parquet"
    log: "results/logs/decode_events/{job}.log"
    params: ticket=stage.ticket
    threads: stage.threads
    resources: mem_mb=stage.mem_mb, runtime=stage.runtime
    conda: ENV
    script: JOB


stage = session.stage("frame_times")
rule frame_times:
    """List a video's frames and their true times."""
    input: stage.needs
    output: "results/frames/{job}.npz"
    log: "results/logs/frame_times/{job}.log"
    params: ticket=stage.ticket
    threads: stage.threads
    resources: mem_mb=stage.mem_mb, runtime=stage.runtime
    conda: ENV
    script: JOB


stage = session.stage("align")
rule align:
    """Find the offset, the drift and the map between the two views."""
    input: stage.needs
    output: "results/alignments/{job}.npz"
    log: "results/logs/align/{job}.log"
    params: ticket=stage.ticket
    threads: stage.threads
    resources: mem_mb=stage.mem_mb, runtime=stage.runtime
    conda: ENV
    script: JOB
