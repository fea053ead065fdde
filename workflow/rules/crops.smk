# One job for each batch of samples: the face in both cameras.


rule crops:
    """Target: the face crops of both cameras."""
    input: session.target("crops")


stage = session.stage("face_clips")
rule face_clips:
    """Cut the face out of the video, and estimate missing apexes."""
    input: stage.needs
    output: "results/crops/{job}.npz"
    log: "results/logs/face_clips/{job}.log"
    params: ticket=stage.ticket
    threads: stage.threads
    resources: mem_mb=stage.mem_mb, runtime=stage.runtime
    conda: ENV
    script: JOB


stage = session.stage("event_crops")
rule event_crops:
    """Reconstruct, find the event crop, and measure c*, lag and PDR."""
    input: stage.needs
    output: "results/event_crops/{job}.npz"
    log: "results/logs/event_crops/{job}.log"
    params: ticket=stage.ticket
    threads: stage.threads
    resources: mem_mb=stage.mem_mb, runtime=stage.runtime
    conda: ENV
    script: JOB
