"""Agreement between the cameras within a sample, and the tiers."""
