"""Plays the scenarios of Spark's known defects to Spark itself."""

from pathlib import Path

from sparksim.scenario import load_scenario
from tests.oracle.script import record
from tests.oracle.transcript import first_difference

_FOLDER = Path(__file__).parents[1] / "workbench" / "checking" / "spark_defects"


def replay_defect(spark, name, **changes):
    """Spark's transcript, which must agree with ours."""
    recording = record(load_scenario(_FOLDER / f"{name}.yaml").replace(check=False, **changes))
    transcript = spark(recording.script)
    difference = first_difference(recording.transcript, transcript)
    assert difference is None, difference
    return transcript
