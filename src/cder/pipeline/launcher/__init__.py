"""The only part of cder that knows Snakemake: starting it, and serving the Snakefile."""
