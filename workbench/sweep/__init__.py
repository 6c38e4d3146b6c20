"""Many runs of one scenario, over a grid of changes."""

from sparksim.sweep.grid import sweep
from sparksim.sweep.results import Sweep

__all__ = ["Sweep", "sweep"]
