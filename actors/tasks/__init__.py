"""The TaskScheduler: which task gets which slot. It knows nothing of lineage."""
