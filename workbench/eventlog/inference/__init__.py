"""From what a log records to the scenario that would have caused it.

Causes are taken from the log: lineage, durations, faults, the driver's pauses. Effects are left for the scheduler to
decide again: when and where a task launches, and when a job ends.
"""
