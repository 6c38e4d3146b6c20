"""A what-if lists only the guesses that it still rests on."""

import json

import pytest

from sparksim.eventlog.replay import replay_log
from sparksim.eventlog.whatif import what_if
from tests.workbench.cli.process import sparksim
from tests.workbench.eventlog.samples import Log, recorded

DYNAMIC = "Dynamic allocation is simulated"


def assumed(replay, **change):
    return " ".join(replay.assumed([what_if(replay.scenario, **change)]))


@pytest.mark.parametrize(
    ("log", "guess", "change"),
    [
        ("dynamic-allocation", DYNAMIC, {"executors": 2}),
        ("concurrent-fair", "The pools are those", {"conf": {"spark.scheduler.mode": "FIFO"}}),
    ],
)
def test_a_guess_goes_only_with_the_change_that_outdates_it(log, guess, change):
    replay = replay_log(recorded(log), simulate_allocation=True)
    assert guess in assumed(replay, conf={"spark.locality.wait": "0s"})
    assert guess not in assumed(replay, **change)
    assert "The driver takes" in assumed(replay, **change)


def test_a_late_executor_is_assumed_only_while_it_is_kept(tmp_path):
    log = Log(executors=2)
    log.stage(0, 3)
    log.job(0, 0, [0])
    log.run(0, 0, [(0, "1", 0, 20_000), (1, "2", 15_000, 16_000), (2, "2", 16_000, 17_000)])
    log.end(0, 20_000)
    replay = replay_log(log.save(tmp_path))
    assert "(2) was starting up" in assumed(replay, executors=3)
    assert "was starting up" not in assumed(replay, executors=1)


def test_a_guess_no_longer_names_an_executor_that_is_left_out(tmp_path):
    log = Log(executors=3)
    log.simple_job(0, 0, 9000)
    log.remove("2", 1000, "exit code 1")
    log.remove("3", 2000, "exit code 1")
    replay = replay_log(log.save(tmp_path))
    assert "was lost (2, 3)" in assumed(replay, seed=1).replace(" and ", ", ")
    assert "was lost (2)" in assumed(replay, executors=2)
    assert "was lost" not in assumed(replay, executors=1)


@pytest.mark.parametrize(
    ("command", "holds"),
    [
        (["replay", "--executors", 2], False),
        (["sweep", "--vary", "executors=1,2", "--workers", 1], False),
        (["sweep", "--vary", "cores=1,2", "--workers", 1], True),
    ],
)
def test_the_json_and_the_page_agree(command, holds, tmp_path):
    page = tmp_path / "page.html"
    done = sparksim(*command, recorded("dynamic-allocation"), "--json", "--html", page)
    assert (DYNAMIC in " ".join(json.loads(done.stdout)["guesses"])) is holds
    assert (DYNAMIC in page.read_text(encoding="utf-8")) is holds
