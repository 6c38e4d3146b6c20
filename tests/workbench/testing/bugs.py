"""Twelve bugs from Spark's history, each brought back by patching out the guard that fixed it."""

from collections.abc import Callable
from contextlib import ExitStack, contextmanager
from typing import NamedTuple
from unittest.mock import patch

from sparksim.actors.commit_coordinator import OutputCommitCoordinator, StageState
from sparksim.actors.dag.recovery import Recovery
from sparksim.actors.dag.rollback import Rollback
from sparksim.actors.dag.scheduler import DAGScheduler
from sparksim.actors.tasks.offers import OfferRounds
from sparksim.actors.tasks.scheduler import TaskScheduler
from sparksim.actors.tasks.task_set_manager import TaskSetManager
from sparksim.policies import SpeculationPolicy
from sparksim.testing import Faults, explore
from tests.workbench.testing.support import HERE


class Bug(NamedTuple):
    ticket: str
    guard: str
    breaks: str
    # The task failures, fetch failures, losses and delays with which the explorer finds it.
    budget: tuple[int, int, int, int]
    patches: tuple[tuple[type, str, Callable], ...]

    def unguarded(self):
        return altered(*self.patches)

    def explored(self):
        """From its workload, which has no faults."""
        faults = Faults(["fail_task", "fail_fetch", "kill_executor", "delay"], *self.budget, last_executor=False)
        with self.unguarded():
            return explore(HERE / "workloads" / f"{self.ticket}.yaml", faults=faults)


@contextmanager
def altered(*patches):
    """Each patch is a class, a method's name, and a replacement that is given the original first."""
    with ExitStack() as stack:
        for owner, name, replacement in patches:
            stack.enter_context(patch.object(owner, name, _bound(replacement, getattr(owner, name))))
        yield


def _bound(replacement, original):
    return lambda *arguments, **options: replacement(original, *arguments, **options)


def nothing(*_):
    return None


def _zombies_lose_outputs_too(original, manager, reason):
    zombie, manager.zombie = manager.zombie, False
    try:
        return original(manager, reason)
    finally:
        manager.zombie = zombie


def _losers_held_output_too(_, manager, launch):
    return launch.task_id not in manager.unsettled and bool(manager.queue.done[launch.task_index])


def _slow_notice(_, scheduler, notice):
    scheduler.ref(TaskScheduler.role).tell(notice)


def _fresh_commit_state(_, coordinator, message):
    coordinator.stages[message.stage_id] = StageState()


def _quorum_of_done_tasks(_, policy, task_set, successes):
    return task_set.num_done >= policy.needed(task_set)


def _one_mark(original, recovery, loss):
    original(recovery, loss)
    recovery.files_lost_epochs[loss.executor_id] = recovery.failure_epochs[loss.executor_id]


def _every_launch_resets(original, rounds, *arguments):
    original(rounds, *arguments)
    rounds.legacy_reset = True


BUGS = [
    Bug(
        "SPARK-8103",
        "a fetch failure from an old attempt is ignored",
        "failed-by-own-task",
        (0, 2, 0, 0),
        ((Recovery, "is_latest_attempt", lambda *_: True),),
    ),
    Bug(
        "SPARK-13931",
        "a zombie resubmits nothing when an executor is lost",
        "no-orphaned-partition",
        (0, 1, 1, 0),
        ((TaskSetManager, "loses_outputs", _zombies_lose_outputs_too),),
    ),
    Bug(
        "SPARK-19263",
        "a new task set makes the stage's older ones zombies",
        "one-live-task-set",
        (0, 2, 0, 1),
        # This guard came with SPARK-27065. A prompt notice (SPARK-27474) nearly always masks the bug, so it is delayed.
        ((TaskScheduler, "supersede", nothing), (DAGScheduler, "notify_partition_completion", _slow_notice)),
    ),
    Bug(
        "SPARK-22074",
        "a copy that was killed for its sibling is not resubmitted",
        "rerun-only-what-is-lost",
        (0, 0, 1, 0),
        ((TaskSetManager, "held_output", _losers_held_output_too),),
    ),
    Bug(
        "SPARK-23433",
        "the live task set learns what a zombie finished",
        "finished-tasks-stay-finished",
        (0, 1, 0, 0),
        ((TaskSetManager, "mark_partition_completed", nothing),),
    ),
    Bug(
        "SPARK-24589",
        "commit state outlives a stage's retry",
        "one-committer",
        (0, 1, 0, 0),
        ((OutputCommitCoordinator, "stage_start", _fresh_commit_state),),
    ),
    Bug(
        "SPARK-24677",
        "speculation counts durations, and not finished tasks",
        "actors-do-not-raise",
        (0, 1, 0, 0),
        ((SpeculationPolicy, "has_quorum", _quorum_of_done_tasks),),
    ),
    Bug(
        "SPARK-23243",
        "a rerun of indeterminate output rolls back what read it",
        "one-version-of-each-output",
        (0, 1, 0, 0),
        # The later check at an attempt's start (SPARK-51272) would mask the one at a fetch failure, so both go.
        ((Rollback, "after_fetch_failure", nothing), (Rollback, "before_attempt", nothing)),
    ),
    Bug(
        "SPARK-45182",
        "successes from before a rollback are ignored",
        "one-version-of-each-output",
        (0, 1, 0, 0),
        ((Rollback, "is_outdated", lambda *_: False),),
    ),
    Bug(
        "SPARK-32003",
        "lost files have an epoch of their own",
        "lost-outputs-are-forgotten",
        (0, 1, 1, 0),
        ((Recovery, "executor_lost", _one_mark),),
    ),
    Bug(
        "SPARK-37300",
        "the result of a copy that has ended is ignored",
        "launch-ends-once",
        (0, 0, 1, 1),
        ((TaskSetManager, "has_ended", lambda *_: False),),
    ),
    Bug(
        "SPARK-18886",
        "a launch restarts the locality wait only if no slot was rejected",
        "locality-wait-ends",
        (0, 0, 0, 0),
        ((OfferRounds, "__init__", _every_launch_resets),),
    ),
]
