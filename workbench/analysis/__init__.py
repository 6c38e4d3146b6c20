"""Where a run's time went, why, and what would help."""
