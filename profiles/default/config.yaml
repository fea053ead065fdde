# Snakemake reads this for every run, beside any --profile.
scheduler: greedy
keep-going: true
rerun-incomplete: true
# Settings, cells, files and code are all in the jobs' keys; see docs/reruns.md.
rerun-triggers: mtime
# The workflow takes a lock of its own, which ends with its process even after kill -9.
nolock: true
