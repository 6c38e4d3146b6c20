"""Acting out a scenario on the actors: its jobs and its faults."""
