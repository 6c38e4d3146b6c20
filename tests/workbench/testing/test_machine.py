import pytest
from hypothesis import Phase, settings
from hypothesis.stateful import invariant, run_state_machine_as_test

from sparksim import Simulation
from sparksim.actors import ActorClasses, DAGScheduler
from sparksim.messages import DrainHost
from sparksim.testing import InvariantViolation, SchedulerMachine, workloads
from tests.workbench.testing.support import examples


def test_the_scheduler_survives_any_interleaving():
    run_state_machine_as_test(SchedulerMachine, settings=settings(examples(60), stateful_step_count=40))


def first_failure(machine):
    run_state_machine_as_test(machine, settings=settings(examples(500), phases=[Phase.generate]))


def test_a_subclass_finds_the_hang_in_an_actor_of_its_own():
    class NeverResubmits(DAGScheduler):
        def resubmit_failed_stages(self, message):
            pass

    class Machine(SchedulerMachine):
        workloads = workloads(features=())

        def build(self, scenario):
            return Simulation(scenario, classes=ActorClasses(dag_scheduler=NeverResubmits))

    with pytest.raises(InvariantViolation, match="every-job-ends"):
        first_failure(Machine)


def test_a_subclass_can_add_a_condition_of_its_own():
    class Machine(SchedulerMachine):
        @invariant()
        def no_executor_is_lost(self):
            assert not any(executor.removed for executor in self.checker.ledger.executors.values()), "one is lost"

    with pytest.raises(AssertionError, match="one is lost"):
        first_failure(Machine)


def test_it_can_decommission_a_host():
    class Machine(SchedulerMachine):
        def build(self, scenario):
            self.drained = []
            simulation = Simulation(scenario)
            simulation.env.dispatcher.taps.append(self.tap)
            return simulation

        def tap(self, sender, receiver, message):
            if isinstance(message, DrainHost):
                self.drained.append(message.host)

        @invariant()
        def no_host_is_drained(self):
            assert not self.drained, "one is drained"

    with pytest.raises(AssertionError, match="one is drained"):
        first_failure(Machine)
