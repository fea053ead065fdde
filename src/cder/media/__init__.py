"""Event files, video, and the Parquet and NPZ store."""
