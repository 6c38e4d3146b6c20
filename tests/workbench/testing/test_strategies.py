from collections import Counter

import pytest
from hypothesis import find, given
from hypothesis import strategies as st

from sparksim import InputError, Simulation
from sparksim.checking.observer import Switchboard
from sparksim.scenario import Cluster, dump_scenario, load_scenario, parse_scenario
from sparksim.scenario.faults import Delay, FailTask, KillExecutor, kind_of
from sparksim.testing import FEATURES, SURVIVABLE, Faults, check, clusters, confs, lineages, scenarios, workloads
from sparksim.testing.adversary import Adversary
from sparksim.testing.dice import Rolled
from sparksim.testing.faults import KINDS
from tests.workbench.testing.support import examples, sample


def test_a_scenario_plays_as_it_did_while_its_faults_were_aimed():
    def aimed(dice):
        workload = dice.draw(workloads())
        simulation = Simulation(workload)
        adversary = Adversary(dice, simulation, Faults())
        Switchboard(simulation.env).connect(adversary)
        return simulation.run(), workload.replace(faults=adversary.faults)

    for result, scenario in sample(Rolled(aimed, "aimed"), 150):
        saved = dump_scenario(scenario)
        assert Simulation(parse_scenario(saved)).run() == result, saved


@pytest.fixture(scope="module")
def drawn():
    return sample(workloads(), 400)


def test_workloads_have_every_shape_and_feature(drawn):
    rdds = [rdd for scenario in drawn for rdd in scenario.rdds.values()]
    jobs = [job for scenario in drawn for job in scenario.jobs]
    for trait in ("union", "narrow", "cache", "barrier", "indeterminate", "locations", "shared_output"):
        assert any(getattr(rdd, trait) for rdd in rdds), trait
    for trait in ("commit", "map_stage", "pool", "group", "after", "partitions"):
        assert any(getattr(job, trait) for job in jobs), trait
    readers = [Counter(parent for rdd in s.rdds.values() for parent in set(rdd.parents)) for s in drawn]
    assert any(max(count.values(), default=0) > 1 for count in readers), "diamond"
    switches = ("speculation", "excludeOnFailure.enabled", "dynamicAllocation.enabled", "shuffle.service.enabled")
    switches += ("decommission.enabled", "sql.adaptive.enabled", "scheduler.mode")
    assert {key for scenario in drawn for key in scenario.conf} >= {f"spark.{key}" for key in switches}
    assert {scenario.spark for scenario in drawn} == {"3.5", "4.3"}
    masters = {(scenario.cluster.master or "").partition("[")[0] for scenario in drawn}
    assert masters == {"", "local", "standalone", "yarn", "k8s"}


def test_with_no_features_nothing_is_switched_on_and_always_switches_one_on():
    assert all(not s.conf and len(s.jobs) == 1 and not s.faults for s in sample(workloads(features=()), 30))
    assert all(s.conf["spark.speculation"] == "true" for s in sample(workloads(always=["speculation"]), 30))


@examples(25)
@given(scenarios(workloads(rdds=lineages(["joins"]), cluster=st.just(Cluster(executors=5)), conf=confs(FEATURES))))
def test_parts_compose(scenario):
    assert scenario.cluster.executors == 5
    check(scenario)


@examples(15)
@given(clusters(["elastic"]), st.data())
def test_a_drawn_cluster_fits_a_scenario_of_ones_own(cluster, data):
    rides = load_scenario("rides").replace(cluster=cluster)
    assert check(data.draw(scenarios(rides, faults=SURVIVABLE))).jobs[0].status == "succeeded"


def test_survivable_faults_keep_to_their_numbers_and_reach_them():
    drawn = sample(scenarios(load_scenario("rides"), faults=SURVIVABLE), 150)
    assert {type(fault) for scenario in drawn for fault in scenario.faults} == {FailTask, KillExecutor, Delay}
    failures = [sum(len(f.runs) * len(f.partition) for f in s.faults if isinstance(f, FailTask)) for s in drawn]
    assert max(failures) == 2
    assert max(sum(isinstance(fault, KillExecutor) for fault in s.faults) for s in drawn) == 1


def test_the_last_executor_is_spared_even_if_the_scenario_itself_takes_the_other_later():
    rides = load_scenario("rides").replace(faults=[{"kill_host": "host-2", "at": 2.5}])
    for scenario in sample(scenarios(rides, faults=SURVIVABLE), 60):
        assert all(fault.kill_executor == "2" for fault in scenario.faults if isinstance(fault, KillExecutor))


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_fault_can_be_had_alone(kind):
    drawn = sample(scenarios(load_scenario("rides"), faults=Faults([kind])), 30)
    kinds = {kind_of(fault) for scenario in drawn for fault in scenario.faults}
    assert kinds and all(name.startswith(kind) for name in kinds)


def test_faults_reach_the_late_stages_of_a_long_workload():
    long = parse_scenario("{cluster: {executors: 2}, rdds: {a: {partitions: 5}}, jobs: [{rdd: a, repeat: 40}]}")
    drawn = sample(scenarios(long, faults=SURVIVABLE), 25)
    assert max(getattr(fault, "at", 0) for scenario in drawn for fault in scenario.faults) > 60  # of 120 s


def test_hypothesis_shrinks_a_scenario():
    def loses_a_task(scenario):
        return "ExecutorLostFailure" in Simulation(scenario).run().outcomes()

    small = find(scenarios(workloads(features=())), loses_a_task, settings=examples(200))
    assert len(small.rdds) == 1
    assert len(small.faults) == 1


def test_unknown_names_are_refused_with_the_nearest():
    with pytest.raises(InputError, match="did you mean 'speculation'"):
        workloads(always=["speculaton"])
    with pytest.raises(InputError, match="did you mean 'kill_host'"):
        Faults(["kill_hosts"])
