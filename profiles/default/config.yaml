# Snakemake reads this for every run, beside any --profile.
scheduler: greedy
keep-going: true
# Outputs appear only when they are whole, so what a killed run has left is good. The second line is
# for --report and the like, which take no notice of the first.
ignore-incomplete: true
rerun-incomplete: true
# Settings, cells, files and code are all in the jobs' keys; see docs/reruns.md.
rerun-triggers: mtime
# The workflow takes a lock of its own, which ends with its process even after kill -9.
nolock: true
