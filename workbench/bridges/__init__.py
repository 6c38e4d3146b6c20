"""Letting another clock, SimPy's or an asyncio loop's, drive a simulation."""
