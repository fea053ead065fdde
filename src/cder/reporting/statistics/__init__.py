"""The statistics of a data set paper, as functions of the labels and QC tables."""
