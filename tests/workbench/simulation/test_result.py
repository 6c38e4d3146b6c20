import math
import pickle

import pytest

import sparksim

TABLES = ("jobs", "stages", "tasks", "executors")


@pytest.fixture(scope="module")
def result():
    """In every table, the first hundred rows and more have None in a column that a later row fills."""
    return sparksim.run(
        {
            "cluster": {"executors": 120},
            "rdds": {"fine": {"partitions": 1}, "broken": {"partitions": 1, "time": 0.5}, "long": {"partitions": 1}},
            "jobs": [{"rdd": "fine", "repeat": 120}, {"rdd": "broken", "after": "fine"}],
            "faults": [{"fail_task": "broken", "runs": "all"}, {"kill_executor": 120, "at": 200.5}],
        }
    )


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize("table", TABLES)
def test_a_table_loads_into_a_data_frame_in_one_line(result, library, table):
    rows = getattr(result, table)
    frame = pytest.importorskip(library).DataFrame(rows)
    assert list(frame.columns) == list(rows[0]._fields)
    assert [list(frame[column].to_list())[-1] for column in frame.columns] == list(rows[-1])


def test_a_result_can_cross_to_another_process(result):
    assert pickle.loads(pickle.dumps(result)) == result


def test_a_notebook_shows_the_report():
    assert "<iframe" in sparksim.run("rides")._repr_html_()


def test_a_jobs_duration_runs_from_its_submission(result):
    assert result.jobs[-1].duration == 4 * 0.5
    assert result.jobs[-1]._replace(finished=None).duration == math.inf
