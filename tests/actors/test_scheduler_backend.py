"""The SchedulerBackend alone (BE-1 to BE-6, BE-10)."""

import pytest

from sparksim import messages as m
from sparksim.actors import SchedulerBackend
from sparksim.actors.runtime import address
from tests.actors.bench import Bench, launch
from tests.actors.stub import Stub


class Backend(Bench):
    """Executors A1, A2 and B1 have two cores each. The first letter is the host."""

    def __init__(self, *settings):
        super().__init__(*settings)
        self.to_launch = []
        SchedulerBackend.start(self.env)
        replies = {m.AdmitExecutor: lambda _: True, m.ResourceOffers: self._launch}
        self.scheduler = Stub.at(self.env, address.TASK_SCHEDULER, replies)
        self.manager = Stub.at(self.env, address.CLUSTER_MANAGER)
        Stub.at(self.env, address.BLOCK_MANAGER_MASTER)
        self.executors = {id_: Stub.at(self.env, address.executor_address(id_)) for id_ in ("A1", "A2", "B1", "C1")}
        for id_ in ("A1", "A2", "B1"):
            self.post(m.RegisterExecutor(executor_id=id_, host=id_[0], cores=2))
            self.post(m.LaunchedExecutor(executor_id=id_))

    def post(self, message):
        return self.tell(address.SCHEDULER_BACKEND, message)

    def revive(self, *launch_on):
        self.to_launch = [launch(executor_id=id_) for id_ in launch_on]
        self.post(m.ReviveOffers())
        return self.last_round

    @property
    def last_round(self):
        return {offer.executor_id: offer.cores for offer in self.scheduler.got(m.ResourceOffers)[-1].offers}

    def _launch(self, _):
        launches, self.to_launch = self.to_launch, []
        return launches


def test_an_executor_has_no_free_cores_until_it_has_launched():
    backend = Backend()
    backend.post(m.RegisterExecutor(executor_id="C1", host="C", cores=8))
    assert backend.revive()["C1"] == 0
    backend.post(m.LaunchedExecutor(executor_id="C1"))
    assert backend.last_round == {"C1": 8}


def test_an_id_in_use_is_refused():
    backend = Backend()
    backend.post(m.RegisterExecutor(executor_id="A1", host="A", cores=8))
    assert isinstance(backend.executors["A1"].received[-1], m.RegisterExecutorFailed)
    assert backend.revive()["A1"] == 2


def test_a_launch_books_a_core_and_only_a_final_status_frees_it():
    backend = Backend()
    backend.revive("A1")
    backend.post(m.StatusUpdate(task_id=0, executor_id="A1", state=m.TaskState.RUNNING))
    assert backend.revive() == {"A1": 1, "A2": 2, "B1": 2}
    backend.post(m.StatusUpdate(task_id=0, executor_id="A1", state=m.TaskState.FAILED))
    assert backend.last_round == {"A1": 2}


@pytest.mark.parametrize(("force", "doomed"), [(False, ("A2",)), (True, ("A1", "A2"))])
def test_a_kill_spares_busy_executors_unless_forced_and_is_not_repeated(force, doomed):
    backend = Backend()
    backend.revive("A1")
    kill = m.KillExecutors(executor_ids=("A1", "A2", "unknown"), force=force)
    assert [backend.post(kill), backend.post(kill)] == [doomed, ()]
    assert [message.executor_ids for message in backend.manager.received] == [doomed]
    assert set(backend.revive()).isdisjoint(doomed)


@pytest.mark.parametrize(
    ("before", "reason"),
    [
        (m.ReviveOffers(), m.ExecutorExited),
        (m.KillExecutorsOnHost(host="A"), m.ExecutorKilled),
        (m.KillExecutors(executor_ids=("A1",), count_failures=True), m.ExecutorExited),
        (m.DecommissionExecutorsOnHost(host="A"), m.ExecutorDecommission),
    ],
)
def test_what_the_driver_was_doing_decides_the_reason_for_a_loss(before, reason):
    backend = Backend()
    backend.post(before)
    for _ in range(2):
        backend.post(m.RemoveExecutor(executor_id="A1", reason=m.ExecutorExited()))
    assert [type(loss.reason) for loss in backend.scheduler.got(m.ExecutorLost)] == [reason]
    assert len(backend.seen(m.SparkListenerExecutorRemoved)) == 2
    assert isinstance(backend.executors["A1"].received[-1], m.StopExecutor)
