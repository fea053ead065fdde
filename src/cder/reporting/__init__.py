"""Statistics, figures, the report and the release."""
