from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparksim import InputError, Simulation
from sparksim.scenario import Cluster, dump_scenario, load_scenario, parse_scenario
from sparksim.scenario.faults import Delay, FailTask, KillExecutor, kind_of
from sparksim.testing import FEATURES, SURVIVABLE, Faults, check, clusters, confs, lineages, scenarios, workloads
from sparksim.testing.adversary import Adversary
from sparksim.testing.dice import Rolled
from sparksim.testing.faults import KINDS
from sparksim.testing.observer import Switchboard
from tests.testing.support import examples, sample


def test_a_scenario_plays_as_it_did_while_its_faults_were_aimed():
    def aimed(dice):
        workload = dice.draw(workloads())
        simulation = Simulation(workload)
        adversary = Adversary(dice, simulation, Faults())
        Switchboard(simulation.env).connect(adversary)
        return simulation.run(), workload.replace(faults=adversary.faults)

    for result, scenario in sample(Rolled(aimed, "aimed"), 1000):
        saved = dump_scenario(scenario)
        assert Simulation(parse_scenario(saved)).run() == result, saved
