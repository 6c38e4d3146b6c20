from dataclasses import replace
from itertools import permutations

import pytest
from hypothesis import HealthCheck, given, settings

import sparksim
from sparksim import explain
from sparksim.analysis.advice import advise
from sparksim.analysis.candidates import Candidate
from sparksim.analysis.subject import Change, Subject
from sparksim.eventlog.replay import replay_log
from sparksim.eventlog.whatif import what_if
from sparksim.scenario import Pool, gallery, load_scenario
from sparksim.testing import scenarios
from tests.workbench.analysis.runs import options, scenario
from tests.workbench.eventlog.samples import Log, recorded

SPECULATE_SOONER = "--conf spark.speculation.quantile=0.75 --conf spark.speculation.multiplier=1.5"

# For each question: the largest cause, and the first setting that is advised, with what it gains.
ANSWERS = {
    "one-executor": ("locality_wait", "--conf spark.locality.wait=0s", "makespan"),
    "speculation-never-fires": ("stragglers_or_skew", SPECULATE_SOONER, "makespan"),
    "speculation-skew": ("stragglers_or_skew", None, None),
    "pool-cannot-preempt": ("all_slots_busy", None, None),
    "fair-still-queues": ("all_slots_busy", "pools.team.mode: FAIR", "job"),
    "idle-executors": ("driver_pauses", "--conf spark.dynamicAllocation.shuffleTracking.timeout=60s", "cost"),
    "bad-host": ("retries", "--conf spark.excludeOnFailure.enabled=true", "success"),
    # Five waves of useful work come to 50s, and the three reruns between them to 30.6s.
    "spot-losses": ("all_slots_busy", "--conf spark.stage.maxConsecutiveAttempts=8", "success"),
    "gpu-idle-cores": ("all_slots_busy", "--conf spark.task.resource.gpu.amount=0.0625", "makespan"),
    "pod-batches": ("all_slots_busy", "--conf spark.kubernetes.allocation.batch.size=25", "makespan"),
    "remote-shuffle": (
        "all_slots_busy",
        "--conf spark.shuffle.manager=org.apache.spark.shuffle.celeborn.SparkShuffleManager "
        "--conf spark.shuffle.sort.io.plugin.class=org.apache.spark.shuffle.celeborn.CelebornShuffleDataIO",
        "makespan",
    ),
    "barrier-never-starts": ("waiting_for_executors", "--conf spark.task.cpus=1", "success"),
}


def applied(source, change):
    if change.startswith("pools."):
        name = change.split(".")[1]
        return sparksim.run(source.replace(pools={name: Pool(**dict(source.pools[name]) | {"mode": "FAIR"})}))
    return sparksim.run(source, **options(change))


def test_every_question_in_the_gallery_has_its_answer_here():
    assert {name for name in gallery() if load_scenario(name).description.endswith("?")} == ANSWERS.keys()


@pytest.mark.parametrize("name", ANSWERS)
def test_a_question_gets_the_right_cause_and_the_right_advice(name):
    cause, change, gain = ANSWERS[name]
    explanation = explain(name)
    assert next(iter(explanation.breakdown.seconds)) == cause
    advice = explanation.advice
    advised = [(trial.change, trial.gain) for trial in advice.kept if trial.is_setting]
    assert advised[:1] == ([(change, gain)] if change else [])
    if gain in ("makespan", "success", "cost"):
        assert advice.kept[0].change == change
    if change is None:
        assert advice.verdict.startswith("No scheduler setting helps")


@pytest.mark.parametrize("name", gallery())
def test_applying_the_advice_gives_what_was_claimed(name):
    source, data = load_scenario(name), explain(name).to_dict()
    before = sparksim.run(source)
    advised = sorted(data["advice"] + data["other_advice"], key=lambda item: item["rank"])
    for item in filter(None, [*advised, data["combination"]]):
        after = applied(source, item["change"])
        assert before.makespan - after.makespan == pytest.approx(item["saves"], abs=1e-6)
        assert (after.core_seconds - before.core_seconds) / 3600 == pytest.approx(item["extra_core_hours"], abs=1e-6)
        assert all(job.status == "succeeded" for job in after.jobs)
        paid = replace(after, stops_after=before.stops_after).held_core_seconds
        assert paid / 3600 == pytest.approx(item["held_core_hours"], abs=1e-6)
    assert all(item["saves"] > 0 for item in data["advice"])
    tiers = [item["tier"] for item in advised]
    assert tiers == sorted(tiers, key=["rescue", "free", "saving", "paid"].index)
    for one, other in permutations((item for item in advised if item["gain"] != "job"), 2):
        assert one["makespan"] >= other["makespan"] or one["held_core_hours"] >= other["held_core_hours"]


@pytest.mark.filterwarnings("ignore::sparksim.ScenarioWarning")
@settings(max_examples=25, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(scenarios())
def test_any_advice_gives_what_was_claimed_and_loses_no_job(source):
    explanation = explain(source)
    statuses = explanation.result.job_statuses()
    for trial in explanation.advice.kept:
        if not trial.candidate.change.fair_pools:
            after = applied(source, trial.change)
            assert explanation.result.makespan - after.makespan == pytest.approx(trial.saves, abs=1e-6)
            assert {name for name in statuses if statuses[name] == "succeeded"} <= {
                name for name, status in after.job_statuses().items() if status == "succeeded"
            }
    assert explanation.to_html().count("<li>") >= len(explanation.advice.kept) + len(explanation.advice.rejected)


def test_the_claim_for_one_job_is_that_jobs_time():
    [trial] = [trial for trial in explain("concurrent-fifo").advice.kept if trial.is_setting]
    assert trial.change == "--conf spark.scheduler.mode=FAIR"
    assert trial.effect == "job small goes from 6s to 2s; the run takes as long"


def test_advice_adds_to_the_users_own_options():
    explanation = explain("one-executor", executors=2, conf={"spark.locality.wait.node": "9s"})
    first = explanation.advice.kept[0]
    assert first.change == "--conf spark.locality.wait=0s --conf spark.locality.wait.node=0s"
    assert first.after.makespan == sparksim.run("one-executor", executors=2, **options(first.change)).makespan


def test_it_says_that_remote_reads_are_taken_to_be_free():
    source = scenario({"blocks": {"partitions": 4, "time": 1, "locations": "host-1"}}, executors=4)
    first = explain(source).advice.kept[0]
    assert (first.change, first.saves, first.assumes) == (
        "--conf spark.locality.wait=0s",
        3,
        ["remote reads cost nothing"],
    )


def test_costly_remote_reads_call_for_a_longer_wait():
    source = scenario({"blocks": {"partitions": 2, "time": 5, "locations": "host-1", "remote_read": 60}}, executors=2)
    advice = explain(source).advice
    # Dropping the executor that lacks the data is as quick, for half the cost.
    [longer] = [trial for trial in advice.kept + advice.outdone if "locality" in trial.change]
    assert (longer.change, longer.after.makespan) == ("--conf spark.locality.wait=12s", 10)


def test_slow_executors_on_demand_call_for_keeping_some_ready():
    source = scenario(
        {"work": {"partitions": 8, "time": 10}},
        executors=0,
        cluster={"on_demand": {"startup": 30}},
        jobs=[{"rdd": "work", "at": 60}],
        conf={"spark.dynamicAllocation.enabled": True},
    )
    explanation = explain(source)
    assert next(iter(explanation.breakdown.seconds)) == "waiting_for_executors"
    [first] = explanation.advice.savings
    assert (first.change, first.after.makespan) == ("--conf spark.dynamicAllocation.initialExecutors=8", 10)


def test_a_dynamic_scenario_is_not_advised_fixed_executors_that_would_skip_the_startup():
    source = scenario(
        {"work": {"partitions": 8, "time": 10}},
        executors=0,
        cluster={"on_demand": {"startup": 30}},
        conf={"spark.dynamicAllocation.enabled": True},
    )
    [first] = explain(source).advice.savings
    assert (first.change, first.after.makespan) == ("--conf spark.dynamicAllocation.initialExecutors=8", 30 + 10)


def test_a_smaller_bill_does_not_pass_for_a_faster_run():
    advice = explain(scenario({"work": {"partitions": 2, "time": 20}}, executors=4)).advice
    assert advice.verdict == "No scheduler setting helps. A smaller cluster would only cost less."


def test_a_gain_within_the_spread_over_seeds_is_dropped():
    def more_executors(time):
        source = scenario({"work": {"partitions": 21, "time": time}}, executors=20)
        return advise(Subject(source), sparksim.run(source), [Candidate("more", "", Change(executors=40))])

    assert [trial.saves for trial in more_executors(10).kept] == [10]
    # Seeds move the longest of 21 such tasks by far more than one task's wait for the shortest.
    drawn = more_executors({"uniform": {"min": 1, "max": 100}})
    assert drawn.kept == []
    assert drawn.noise_source == "the spread over seeds"


@pytest.mark.parametrize(("error", "kept"), [(9.5, 1), (10.5, 0), (-10.5, 0)])
def test_a_gain_within_the_replays_error_is_dropped(error, kept):
    source = scenario({"work": {"partitions": 2, "time": 10}}, executors=[{"id": "1"}])
    subject = Subject(source, replay_miss=error)
    advice = advise(subject, sparksim.run(source), [Candidate("more", "", Change(executors=2))])
    assert len(advice.kept) == kept
    assert [t.objection for t in advice.rejected] == ["its gain of 10s is within the replay's own error"][kept:]


def test_failing_sooner_is_no_saving():
    source = scenario(
        {"fine": {"partitions": 1, "time": 1}, "broken": {"partitions": 4, "time": 10}},
        jobs=[{"name": "a", "rdd": "fine"}, {"rdd": "broken", "after": "a"}],
        faults=[{"fail_task": "broken", "partition": 3, "runs": "all", "after": 1}],
    )
    advice = explain(source).advice
    assert advice.kept == []
    assert any("failing sooner" in trial.objection for trial in advice.rejected)


def test_a_change_that_fails_a_job_is_not_advised():
    source = scenario({"work": {"partitions": 4, "time": 10, "barrier": True}}, executors=4)
    advice = explain(source).advice
    assert advice.kept == []
    assert {trial.objection for trial in advice.rejected} == {"job work would no longer succeed"}


def test_fewer_executors_are_not_advised_for_the_faults_that_go_with_them():
    source = scenario({"work": {"partitions": 2, "time": 10}}, executors=8, faults=[{"kill_executor": "8", "at": 1}])
    assert explain(source).advice.kept == []


def test_on_a_log_the_advice_is_what_replay_gives():
    log = recorded("locality-wait-3s")
    data, base = explain(log).to_dict(), replay_log(log, simulate_allocation=True)
    assert data["advice"][0]["change"] == "--conf spark.locality.wait=0s"
    for item in data["advice"]:
        changed = sparksim.run(what_if(base.scenario, **options(item["change"])))
        assert base.replayed.makespan - changed.makespan == pytest.approx(item["saves"], abs=1e-6)


def test_on_a_log_a_copy_is_not_assumed_to_be_fast(tmp_path):
    log = Log(executors=4)
    log.stage(0, 4)
    log.job(0, 0, [0])
    log.run(0, 0, [(0, "1", 0, 1000), (1, "2", 0, 1000), (2, "3", 0, 1000), (3, "4", 0, 60_000)])
    log.end(0, 60_000)
    explanation = explain(log.save(tmp_path))
    assert explanation.breakdown.seconds["stragglers_or_skew"] == 59
    advice = explanation.advice
    assert any("speculation" in trial.change for trial in advice.rejected)
    assert not any("speculation" in trial.change for trial in advice.kept)


def test_on_a_log_that_shows_a_fast_copy_an_earlier_one_is_advised():
    assert explain(recorded("speculation")).advice.kept[0].change == SPECULATE_SOONER


def test_worker_processes_give_the_same_advice():
    source = scenario({"work": {"partitions": 2100, "time": 1}}, executors=100)
    assert explain(source, workers=2).to_dict() == explain(source, workers=1).to_dict()


def test_a_slow_start_on_kubernetes_is_put_down_to_its_batches():
    assert "Pods are created 5 at a time, every 1s" in " ".join(explain("pod-batches", advice=False).highlights)
