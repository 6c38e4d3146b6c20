"""The TaskScheduler, with the test in the place of the DAGScheduler and the backend.

An executor's host is the first letter of its id.
"""

from sparksim import messages as m
from sparksim.actors import TaskScheduler
from sparksim.actors.runtime import address
from tests.actors.bench import Bench
from tests.actors.stub import Stub


def host(name):
    return (m.TaskLocation(name),)


def executor(name):
    return (m.TaskLocation(name[0], name),)


class Tasks(Bench):
    def __init__(self, *settings, **options):
        super().__init__(*settings, **options)
        TaskScheduler.start(self.env)
        self.dag = Stub.at(self.env, address.DAG_SCHEDULER)
        self.backend = Stub.at(self.env, address.SCHEDULER_BACKEND)
        Stub.at(self.env, address.MAP_OUTPUT_TRACKER)

    def post(self, message):
        return self.tell(address.TASK_SCHEDULER, message)

    def submit(self, tasks, stage_id=0, **fields):
        """`tasks` is a number, or each task's preferred locations. It is a map stage unless `fields` say otherwise."""
        size, locations = (tasks, ()) if isinstance(tasks, int) else (len(tasks), tuple(tasks))
        fields = {"partitions": tuple(range(size)), "shuffle_id": 0} | fields
        self.post(m.SubmitTasks(task_set=m.TaskSet(stage_id=stage_id, locations=locations, **fields)))

    def round(self, full=True, **cores):
        """Offers so many cores of each executor. The tasks launched are left launching."""
        offers = tuple(m.WorkerOffer(executor_id=id_, host=id_[0], cores=free) for id_, free in cores.items())
        return self.post(m.ResourceOffers(offers=offers, full=full))

    def offer(self, executor_id, full=False):
        """Offers one core, and returns the task that is then running on it, if any."""
        tasks = self.round(full, **{executor_id: 1})
        for task in tasks:
            self._update(task, m.TaskState.RUNNING)
        return tasks[0] if tasks else None

    def succeed(self, task):
        self._update(task, m.TaskState.FINISHED)

    def fail(self, task, reason=None):
        state = m.TaskState.KILLED if isinstance(reason, m.TaskKilled) else m.TaskState.FAILED
        self._update(task, state, reason or m.ExceptionFailure())

    def lose(self, executor_id, reason=None):
        self.post(m.ExecutorLost(executor_id=executor_id, reason=reason or m.ExecutorProcessLost()))

    @property
    def ends(self):
        """What the DAGScheduler has been told, as (task id, reason)."""
        return [(event.task.task_id, event.reason.name) for event in self.dag.got(m.CompletionEvent)]

    @property
    def aborted(self):
        return bool(self.dag.got(m.TaskSetFailed))

    @property
    def marked(self):
        return [message.index for message in self.dag.got(m.SpeculativeTaskSubmitted)]

    def _update(self, task, state, reason=None):
        self.post(m.StatusUpdate(task_id=task.task_id, executor_id=task.executor_id, state=state, reason=reason))
