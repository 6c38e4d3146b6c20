"""Where a task may not run, worked out afresh from the failures and the listener events (EXC-1 to EXC-4)."""

from collections import Counter

from sparksim import messages as m
from sparksim.checking.invariant import is_stock
from sparksim.checking.observer import on
from sparksim.policies import Policies, RetryPolicy, SparkConf, settings


class Exclusions:
    def __init__(self, conf: SparkConf, policies: Policies) -> None:
        self.enabled = conf[settings.EXCLUDE_TASK_AND_STAGE] or conf[settings.EXCLUDE_APPLICATION]
        self._conf = conf
        self._by_failures = conf[settings.EXCLUDE_TASK_AND_STAGE] and is_stock(policies.retry, RetryPolicy, "counts")
        # By stage, attempt and host: the executor and index of each counted failure there.
        self._failures: dict[tuple[int, int, str], list[tuple[str, int]]] = {}
        self._executors: set[str] = set()
        self._hosts: set[str] = set()

    def level(self, task_set: m.TaskSet, index: int, executor_id: str, host: str) -> str | None:
        """For what this executor is excluded, as far as it concerns this task."""
        if executor_id in self._executors or host in self._hosts:
            return "the application"
        failures = self._failures.get((task_set.stage_id, task_set.stage_attempt, host))
        if not failures:
            return None
        conf, own = self._conf, [where for where, failed in failures if failed == index]
        if (
            own.count(executor_id) >= conf[settings.MAX_TASK_ATTEMPTS_PER_EXECUTOR]
            or len(own) >= conf[settings.MAX_TASK_ATTEMPTS_PER_NODE]
        ):
            return "that task"
        failed_tasks = Counter(where for where, _ in set(failures))
        bad = [where for where, count in failed_tasks.items() if count >= conf[settings.STAGE_MAX_FAILED_TASKS]]
        return "the stage" if executor_id in bad or len(bad) >= conf[settings.STAGE_MAX_FAILED_EXECUTORS] else None

    @on(m.SparkListenerExecutorExcluded, m.SparkListenerExecutorUnexcluded)
    def _executor_changed(self, event: m.SparkListenerExecutorExcluded | m.SparkListenerExecutorUnexcluded) -> None:
        excluded = isinstance(event, m.SparkListenerExecutorExcluded)
        (self._executors.add if excluded else self._executors.discard)(event.executor_id)

    @on(m.SparkListenerNodeExcluded, m.SparkListenerNodeUnexcluded)
    def _host_changed(self, event: m.SparkListenerNodeExcluded | m.SparkListenerNodeUnexcluded) -> None:
        (self._hosts.add if isinstance(event, m.SparkListenerNodeExcluded) else self._hosts.discard)(event.host)

    @on(m.TaskSettled)
    def _task_settled(self, event: m.TaskSettled) -> None:
        if self._by_failures and event.reason.counts_as_failure:
            task = event.task
            key = task.stage_id, task.stage_attempt, task.host
            self._failures.setdefault(key, []).append((task.executor_id, task.index))
