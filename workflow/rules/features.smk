# One job for each batch of samples: the models' inputs.


rule flow:
    """Target: optical flow and strain."""
    input: session.target("flow")


stage = session.stage("optical_flow")
rule optical_flow:
    """TV-L1 flow from onset to apex, and its strain."""
    input: stage.needs
    output: "results/flow/{job}.npz"
    log: "results/logs/optical_flow/{job}.log"
    params: ticket=stage.ticket
    threads: stage.threads
    resources: mem_mb=stage.mem_mb, runtime=stage.runtime
    conda: ENV
    script: JOB


stage = session.stage("lbp_top")
rule lbp_top:
    """CASME II's texture features."""
    input: stage.needs
    output: "results/lbp_top/{job}.npz"
    log: "results/logs/lbp_top/{job}.log"
    params: ticket=stage.ticket
    threads: stage.threads
    resources: mem_mb=stage.mem_mb, runtime=stage.runtime
    conda: ENV
    script: JOB


stage = session.stage("voxelise")
rule voxelise:
    """Voxel grids and event frames of the recorded events."""
    input: stage.needs
    output: "results/voxels/{job}.npz"
    log: "results/logs/voxelise/{job}.log"
    params: ticket=stage.ticket
    threads: stage.threads
    resources: mem_mb=stage.mem_mb, runtime=stage.runtime
    conda: ENV
    script: JOB


stage = session.stage("generate_events")
rule generate_events:
    """Voxel grids and event frames of events generated from the video."""
    input: stage.needs
    output: "results/generated/{job}.npz"
    log: "results/logs/generate_events/{job}.log"
    params: ticket=stage.ticket
    threads: stage.threads
    resources: mem_mb=stage.mem_mb, runtime=stage.runtime
    conda: ENV
    script: JOB
