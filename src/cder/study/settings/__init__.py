"""The sections of the config, one module for each group of stages."""
