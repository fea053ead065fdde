"""The workflow's stages, and the plan of which job makes which file."""
