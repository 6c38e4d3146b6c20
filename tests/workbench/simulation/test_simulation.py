"""Plain use, and a host that owns the clock."""

import gc
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pykka
import pytest
import structlog

import sparksim
from sparksim import InputError, Simulation, SimulationError
from sparksim import messages as m
from sparksim.actors import SimActor, handles
from sparksim.actors.runtime.trace import fields_of
from sparksim.scenario import Cluster, Job, Rdd, Scenario, gallery
from sparksim.scenario.faults import KillExecutor

IDLE = {"cluster": {"executors": 1, "cores": 2}, "rdds": {"work": {"partitions": 4, "time": 10}}}


def test_a_scenario_can_be_a_name_a_path_a_mapping_or_built_in_python():
    rdds = {"rides": Rdd(partitions=3, time=2, output=200), "fares": Rdd(shuffle="rides")}
    built = Scenario(cluster=Cluster(executors=2, cores=2), rdds=rdds, jobs=[Job(name="collect", rdd="fares")])
    results = [sparksim.run(source) for source in ("rides", gallery()["rides"], built, built.model_dump())]
    assert all(result == results[0] for result in results)
    assert (results[0].makespan, len(results[0].tasks)) == (3, 6)


def test_options_change_the_scenario():
    assert sparksim.run("rides", executors=1, cores=1).makespan == 3 * 2 + 3 * 1
    assert sparksim.run("rides", conf={"spark.task.cpus": 2}).makespan == 2 * 2 + 2 * 1


def test_a_bad_option_is_named_as_it_was_typed():
    with pytest.raises(InputError, match=r"^conf spark\.foo: the model ignores"):
        sparksim.run("rides", conf={"spark.foo": 1})
    with pytest.raises(TypeError, match="did you mean 'executors'"):
        sparksim.run("rides", executor=1)


def test_numpys_numbers_and_arrays_are_taken_as_plain_ones():
    np = pytest.importorskip("numpy")
    with Simulation({"cluster": {}, "rdds": {"a": {"partitions": 2, "time": np.arange(1, 3)}}}, cores=np.int64(4)) as s:
        s.advance_to(np.int64(5))
        s.submit("a", partitions=range(2), delay=np.float32(0.5))
        s.start(lambda sc: sc.parallelize("ab", 2).cost(np.array([3, 4])).count())
        assert sorted(task.finished for task in s.run().tasks) == [6.5, 7.5, 8, 9]


def test_a_setting_that_is_ignored_is_warned_about():
    with pytest.warns(sparksim.ScenarioWarning, match="spark.executor.memory") as caught:
        sparksim.run(IDLE | {"conf": {"spark.executor.memory": "4g"}})
    assert caught[0].filename == __file__


def events_of(simulation):
    events = []
    simulation.subscribe(lambda event: events.append((type(event), event.time, fields_of(event), task_of(event))))
    return events


def task_of(event):
    return fields_of(getattr(event, "task", None))


@pytest.mark.parametrize("name", gallery())
def test_stepping_in_any_slices_gives_the_events_of_one_run(name):
    scenario = sparksim.load_scenario(name)
    whole = Simulation(scenario)
    expected, result = events_of(whole), whole.run()
    for seed, overshoot in enumerate([0, 0, 10_000]):
        random, sliced = Random(seed), Simulation(scenario)
        events = events_of(sliced)
        while (due := sliced.next_due()) is not None:
            gap = due - sliced.now
            if seed == 0:
                sliced.step()
            else:
                sliced.advance_by(random.choice([0, gap / 2, gap, 0.1, 1, random.uniform(0, result.makespan / 3)]))
        sliced.advance_by(overshoot)
        assert sliced.run() == result
        assert events == expected


def test_the_clock_stops_where_it_is_told_to():
    with Simulation("rides") as simulation:
        assert (simulation.now, simulation.next_due()) == (0, 0)
        simulation.advance_to("1.5s")
        assert simulation.now == 1.5
        assert [task.finished for task in simulation.result().tasks] == [None] * 3
        assert simulation.result().jobs[0].status == "running"
        simulation.advance_by(0.5)
        assert [task.finished for task in simulation.result().tasks] == [2, 2, 2, None, None, None]
        simulation.advance_to(50)
        assert (simulation.now, simulation.next_due(), simulation.step()) == (50, None, False)


def test_a_host_submits_jobs_and_hears_of_their_end():
    ended = []
    with Simulation(IDLE) as simulation:
        simulation.advance_to(5)
        first = simulation.submit("work")
        second = simulation.submit(Job(rdd="work", partitions=[0]), after="work", repeat=2)
        second.add_done_callback(lambda job: ended.append((job.name, simulation.now)))
        simulation.advance_to(6)
        assert (first.status, second.status) == ("running", "pending")
        simulation.advance_to(100)
    assert (first.status, first.submitted, first.finished) == ("succeeded", 5, 25)
    assert ended == [("work-2", 45)]


def test_a_host_adds_lineage_onto_what_has_run():
    with Simulation("rides") as simulation:
        simulation.advance_to(10)
        simulation.add_rdds({"top": {"shuffle": "taxed", "partitions": 1}, "taxed": Rdd(narrow="fares", time=4)})
        simulation.submit("top")
        result = simulation.run()
    job = result.jobs[1]
    assert (job.duration, len(job.stages), len(job.skipped_stages)) == (1 + 4 + 1, 3, 1)


def test_a_host_cancels_jobs():
    with Simulation(IDLE) as simulation:
        running, at_once = simulation.submit("work", repeat=5), simulation.submit("work")
        later = simulation.submit("work", at=30)
        simulation.cancel(at_once)
        simulation.advance_to(3)
        simulation.cancel("work")
        simulation.cancel(later)
        result = simulation.run()
    assert [(job.status, job.finished) for job in (running, at_once, later)] == [("cancelled", t) for t in (3, 0, 30)]
    assert len(result.jobs) == 3


def test_a_host_adds_and_removes_executors():
    with Simulation(IDLE) as simulation:
        job = simulation.submit("work")
        simulation.advance_to(4)
        assert simulation.add_executor(cores=4, rack="r1") == "2"
        simulation.remove_executor("1")
        result = simulation.run()
    assert job.finished == 14
    assert [row[:5] for row in result.executors] == [("1", "host-1", 2, 0, 4), ("2", "host-2", 4, 4, None)]


@pytest.mark.parametrize(("how", "status"), [("preempt", "succeeded"), ("kill", "failed")])
def test_only_a_kill_counts_against_tasks(how, status):
    with Simulation(IDLE, executors=2, conf={"spark.task.maxFailures": 1}) as simulation:
        simulation.submit("work")
        simulation.advance_to(1)
        simulation.remove_executor("2", how)
        assert simulation.run().jobs[0].status == status


def test_an_added_executor_and_a_granted_one_never_share_an_id():
    with Simulation(IDLE | {"cluster": {"executors": 1, "on_demand": {"startup": 1}}}) as simulation:
        simulation.remove_executor("1")
        simulation.advance_to(0.5)
        assert simulation.add_executor() == "2"
        simulation.advance_to(2)
        assert simulation.add_executor() == "4"
        assert [executor.id for executor in simulation.run().executors] == ["1", "2", "3", "4"]


def test_a_fault_injected_between_steps_acts_as_in_a_scenario():
    scenario = sparksim.load_scenario("rides")
    with Simulation(scenario) as simulation:
        simulation.advance_to(1)
        simulation.inject(KillExecutor(kill_executor="1", at=2.5))
        simulation.inject({"fail_task": "fares", "partition": 1})
        result = simulation.run()
    faults = [{"kill_executor": "1", "at": 2.5}, {"fail_task": "fares", "partition": 1}]
    assert result == sparksim.run(scenario.replace(faults=faults))
    assert result.outcomes()["ExecutorLostFailure"]


def test_each_injected_task_fault_counts_launches_from_its_own_start():
    with Simulation(IDLE) as simulation:
        for _ in range(2):
            simulation.inject({"fail_task": "work", "partition": 0})
            simulation.submit("work")
            simulation.advance_by(100)
        assert simulation.result().outcomes() == {"Success": 8, "ExceptionFailure": 2}


def test_a_subscriber_can_act_on_the_simulation_and_unsubscribe():
    with Simulation(IDLE) as simulation:

        def grow(_):
            simulation.add_executor()
            unsubscribe()

        unsubscribe = simulation.subscribe(grow, m.SparkListenerTaskStart)
        simulation.submit("work")
        result = simulation.run()
    assert (result.makespan, len(result.executors)) == (10, 2)


def test_a_threading_actor_receives_events():
    class Listener(pykka.ThreadingActor):
        def __init__(self):
            super().__init__()
            self.times = []

        def on_receive(self, event):
            self.times.append(event.seconds)

    listener = Listener.start()
    try:
        simulation = Simulation("rides")
        simulation.subscribe(listener, m.SparkListenerTaskEnd)
        simulation.run()
        assert listener.proxy().times.get(timeout=30) == [2, 2, 2, 3, 3, 3]
    finally:
        listener.stop()


def test_an_actor_in_virtual_time_receives_events():
    seen = []

    class Listener(SimActor):
        @handles(m.SparkListenerJobEnd)
        def job_ended(self, event):
            seen.append((event.status, simulation.now))

    simulation = Simulation("rides")
    simulation.subscribe(listener := Listener.start(simulation.env), m.SparkListenerJobEnd)
    simulation.run()
    assert (seen, listener.is_alive()) == ([("succeeded", 3)], False)


def test_messages_can_be_traced_to_the_hosts_logger():
    logger, simulation = structlog.testing.CapturingLogger(), Simulation("rides")
    simulation.trace(logger)
    simulation.run()
    assert {call.kwargs["time"] for call in logger.calls if call.args == ("LaunchTask",)} == {0, 2}


MISUSES = [
    (lambda s: s.advance_to(4), SimulationError, r"cannot go back from 5\.0s to 4\.0s"),
    (lambda s: s.advance_by(-1), InputError, "advance_by.*negative"),
    (lambda s: s.advance_to(float("nan")), InputError, "not a time"),
    (lambda s: s.advance_to(float("inf")), InputError, "limit"),
    (lambda s: s.advance_to(None), InputError, "expected a time"),
    (lambda s: s.submit("wrok"), InputError, "no RDD 'wrok'; did you mean 'work'"),
    (lambda s: s.submit("work", partitions=[4]), InputError, "has 4 partitions"),
    (lambda s: s.submit("work", at=1), InputError, "in the past"),
    (lambda s: s.submit("work", after="nothing"), InputError, "no job 'nothing'"),
    (lambda s: s.submit("work", name="work"), InputError, "earlier job"),
    (lambda s: s.submit("work", pol="etl"), InputError, "did you mean 'pool'"),
    (lambda s: s.submit("work", map_stage=True), InputError, "reads one shuffle"),
    (lambda s: s.cancel("nothing"), InputError, "no job 'nothing'"),
    (lambda s: s.cancel(0), InputError, "no job 0"),
    (lambda s: s.cancel(Simulation(IDLE).submit("work")), InputError, "another simulation"),
    (lambda s: s.add_rdds({"work": {"partitions": 1}}), InputError, "has this name already"),
    (lambda s: s.add_rdds({"new": {"narrow": "wrok"}}), InputError, "no RDD 'wrok'"),
    (lambda s: s.add_executor(id="1"), InputError, "has been used"),
    (lambda s: s.add_executor(cores=0), InputError, "add_executor: cores"),
    (lambda s: s.remove_executor("9"), InputError, "no executor '9'"),
    (lambda s: s.remove_executor("1", "crash"), InputError, "use one of preempt, kill"),
    (lambda s: s.inject({"kill_executer": "1"}), InputError, "did you mean 'kill_executor'"),
    (lambda s: s.inject({"kill_executor": "1", "at": 1}), InputError, "in the past"),
    (lambda s: s.inject({"kill_executor": "9", "at": 8}), InputError, "no executor '9'"),
    (lambda s: s.inject({"kill_executor": "1", "since_job": "work"}), InputError, "submitted already"),
    (lambda s: s.inject({"kill_host": "node7"}), InputError, "no host 'node7'"),
    (lambda s: s.inject({"fail_task": "wrok"}), InputError, "no RDD 'wrok'"),
    (lambda s: s.subscribe(m.SparkListenerJobEnd, print), TypeError, "comes first"),
    (lambda s: s.subscribe(print, m.LaunchTask), TypeError, "not a type of event"),
]


@pytest.mark.parametrize(("misuse", "error", "message"), MISUSES)
def test_misuse_is_refused_at_the_call_and_harms_nothing(misuse, error, message):
    with Simulation(IDLE) as simulation:
        simulation.submit("work")
        simulation.advance_to(5)
        with pytest.raises(error, match=message):
            misuse(simulation)
        assert [(job.status, job.finished) for job in simulation.run().jobs] == [("succeeded", 20)]


@pytest.mark.parametrize(
    "use",
    [
        Simulation.run,
        Simulation.step,
        Simulation.next_due,
        Simulation.add_executor,
        lambda s: s.advance_by(1),
        lambda s: s.submit("fares"),
        lambda s: s.cancel("collect"),
        lambda s: s.remove_executor("1"),
        lambda s: s.subscribe(print),
    ],
)
def test_a_finished_simulation_gives_only_its_result(use):
    simulation = Simulation("rides")
    result = simulation.run()
    with pytest.raises(SimulationError, match="has finished"):
        use(simulation)
    assert simulation.result() == result


def test_closing_early_does_not_make_a_running_job_stuck():
    with Simulation("rides") as simulation:
        simulation.advance_to(1)
    assert simulation.result().jobs[0].status == "running"


def test_a_subscribers_exception_ends_the_run_as_itself():
    simulation = Simulation("rides")
    simulation.subscribe(lambda event: {}["oops"], m.SparkListenerTaskEnd)
    simulation.advance_to(1)
    with pytest.raises(KeyError, match="oops"):
        simulation.advance_to(2)
    with pytest.raises(SimulationError, match="was ended by KeyError"):
        simulation.step()
    assert len(simulation.result().tasks) == 3


def test_a_subscriber_cannot_advance_the_clock():
    simulation = Simulation("rides")
    simulation.subscribe(lambda event: simulation.advance_by(1))
    with pytest.raises(SimulationError, match="from inside"):
        simulation.run()


def test_simulations_in_several_threads_do_not_meet():
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: sparksim.run("rides"), range(20)))
    assert all(result == results[0] for result in results)


def test_an_abandoned_simulation_is_collected_and_leaves_the_registry():
    def abandon():
        simulation = Simulation("rides")
        simulation.subscribe(lambda event: simulation.now)
        simulation.start(lambda sc: sc.parallelize(range(3)).cost(100).count())
        simulation.advance_to(1)
        return weakref.ref(simulation)

    gc.collect()
    before = pykka.ActorRegistry.get_all()
    abandoned = abandon()
    gc.collect()
    assert abandoned() is None
    assert pykka.ActorRegistry.get_all() == before


def test_ten_thousand_simulations_leave_nothing_behind():
    scenario = Scenario(cluster={"executors": 1}, rdds={"a": {"partitions": 1}}, jobs=[{"rdd": "a"}])

    def footprint(simulations):
        for number in range(simulations):
            simulation = Simulation(scenario)
            if number % 10 == 0:
                simulation.start(lambda sc: sc.parallelize([(1, 2)], 1).groupByKey().collect())
            simulation.step() if number % 4 == 0 else simulation.run()  # a quarter are abandoned
        del simulation
        gc.collect()
        gc.collect()
        return sys.getallocatedblocks(), threading.active_count(), len(pykka.ActorRegistry.get_all())

    blocks, *others = footprint(200)
    blocks_after, *others_after = footprint(10_000)
    assert others_after == others
    assert blocks_after - blocks < 1000  # a single object kept by each would be ten times this


def test_importing_is_cheap_and_no_use_configures_logging():
    program = """
import sys, sparksim
assert not {"pydantic", "pykka", "asyncio"} & set(sys.modules)
import logging, structlog
for name in sparksim.__all__:
    getattr(sparksim, name)
sparksim.run("rides")
assert not logging.root.handlers and logging.root.level == logging.WARNING
assert not structlog.is_configured()
assert "simpy" not in sys.modules
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
