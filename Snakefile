"""From camera files to leave-one-subject-out scores, for the study that config/config.yaml names.

Which jobs there are, and what each depends on, is planned in cder.pipeline.planning. A rule's work
is done by the module of its name in cder.pipeline.stages.
"""

from cder.pipeline.launcher.session import Session

session = Session(workflow, config)
ENV = "../../envs/cder.yaml"
JOB = "../scripts/job.py"


rule all:
    input: session.target("all")
    default_target: True


include: "workflow/rules/recordings.smk"
include: "workflow/rules/crops.smk"
include: "workflow/rules/features.smk"
include: "workflow/rules/tables.smk"
include: "workflow/rules/training.smk"
include: "workflow/rules/reporting.smk"


onstart:
    session.start()


onsuccess:
    session.finish(succeeded=True)


onerror:
    session.finish(succeeded=False)
