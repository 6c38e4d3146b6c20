"""Spark's event logs: read them, turn them into scenarios, replay them, and write them."""
