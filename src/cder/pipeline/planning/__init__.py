"""Turns a study into its jobs: which there are, and what each of them depends on."""
