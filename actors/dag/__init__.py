"""The DAGScheduler: stages, and what to rerun. It never chooses an executor."""
