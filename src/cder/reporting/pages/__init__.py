"""The report: the study at a glance, and a page for each recording."""
