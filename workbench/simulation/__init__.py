"""One run: assembling the actors, acting out the scenario, moving the clock, and the result."""

from sparksim.simulation.simulation import Simulation

__all__ = ["Simulation"]
