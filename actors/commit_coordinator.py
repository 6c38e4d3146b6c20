"""Spark's OutputCommitCoordinator: one committer per partition (COM-1 to COM-3). It sends only replies.

From the DAGScheduler: StageStart, StageEnd, CompletionEvent. From executors: AskPermissionToCommitOutput.
"""

from dataclasses import dataclass, field

from sparksim import messages as m
from sparksim.actors.runtime import Environment, SimActor, address, handles
from sparksim.support.forking import Archive

# The stage attempt and the task's attempt number.
TaskIdentifier = tuple[int, int]


@dataclass
class StageState:
    committers: Archive[int, TaskIdentifier] = field(default_factory=Archive)
    failures: Archive[tuple[int, TaskIdentifier], None] = field(default_factory=Archive)


class OutputCommitCoordinator(SimActor):
    role = address.COMMIT_COORDINATOR

    def __init__(self, env: Environment) -> None:
        super().__init__(env)
        self.stages: dict[int, StageState] = {}

    @handles(m.StageStart)
    def stage_start(self, message: m.StageStart) -> None:
        self.stages.setdefault(message.stage_id, StageState())

    @handles(m.StageEnd)
    def stage_end(self, message: m.StageEnd) -> None:
        self.stages.pop(message.stage_id, None)

    @handles(m.AskPermissionToCommitOutput)
    def handle_ask_permission_to_commit(self, ask: m.AskPermissionToCommitOutput) -> bool:
        """The first copy to ask may commit the partition, unless it is already known to have failed (COM-2)."""
        state, asker = self.stages.get(ask.stage_id), (ask.stage_attempt, ask.attempt)
        granted = False
        if state is not None and (ask.partition, asker) not in state.failures and ask.partition not in state.committers:
            state.committers[ask.partition] = asker
            granted = True
        self.env.bus.emit(m.CommitDecided, **ask.model_dump(exclude={"attempt"}), granted=granted)
        return granted

    @handles(m.CompletionEvent)
    def task_completed(self, event: m.CompletionEvent) -> None:
        """A failed or killed copy gives up its right to commit, so that a retry can have it (COM-3)."""
        task, state = event.task, self.stages.get(event.task.stage_id)
        if state is not None and not isinstance(event.reason, m.Success | m.TaskCommitDenied):
            ended = (task.stage_attempt, task.attempt)
            state.failures[task.partition, ended] = None
            if state.committers.get(task.partition) == ended:
                del state.committers[task.partition]
