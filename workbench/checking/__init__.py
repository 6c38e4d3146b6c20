"""The invariants of Spark's scheduler, and the ledger that they keep from a run's events."""
