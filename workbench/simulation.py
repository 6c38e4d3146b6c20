"""One run of a scenario on the actors."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

from sparksim import actors
from sparksim.actors import ActorClasses, ClusterPlan, DurationModel, Environment, SparkContext, Workload
from sparksim.driver.faults import FaultInjector
from sparksim.driver.jobs import JobScript
from sparksim.driver.readiness import Readiness
from sparksim.policies import Master, Policies, PoolSpec, settings
from sparksim.recorder import Livelock, Recorder
from sparksim.result import JobRow, Result
from sparksim.scenario import Scenario, resolve
from sparksim.scenario.lineage import build_lineage
from sparksim.scenario.loader import with_pools_read
from sparksim.scenario.values import microseconds
from sparksim.stuck import why_stuck

_STEPS_BETWEEN_REPORTS = 2000


class Simulation:
    """Nothing happens until it is run, so there is time to subscribe to `env.bus`."""

    def __init__(
        self,
        scenario: Scenario,
        *,
        classes: ActorClasses | None = None,
        durations: DurationModel | None = None,
        every_tick: bool = False,
        **policies: Any,
    ) -> None:
        self.scenario = scenario = with_pools_read(scenario)
        executors = resolve.placements(scenario)
        self.env = env = _environment(scenario, executors, policies, every_tick)
        self.rdds = build_lineage(scenario.rdds, env.random)
        self.recorder = Recorder(env.bus)
        plan = _cluster_plan(scenario, executors, env, durations)
        shuffles = sum(len(rdd.shuffle) for rdd in scenario.rdds.values())
        self.context = SparkContext(env, first_rdd_id=len(self.rdds), first_shuffle_id=shuffles)
        self.script = JobScript(env, self.context, Readiness(env, len(executors)))
        self.faults = FaultInjector(env, self.context, self.script, plan.workload, self.rdds)
        self._livelock: str | None = None
        actors.start_application(env, plan, classes or ActorClasses())
        names = scenario.job_names
        self.script.add([(job, name, self.rdds[job.rdd]) for job, name in zip(scenario.jobs, names, strict=True)])
        for fault in scenario.faults:
            self.faults.add(fault)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def run(self, progress: Callable[[Self], object] | None = None) -> Result:
        """Plays until nothing more can happen, and stops the actors."""
        dispatcher = self.env.dispatcher
        with self:
            try:
                while progress and dispatcher.next_due() is not None:
                    dispatcher.run(steps=_STEPS_BETWEEN_REPORTS)
                    progress(self)
                dispatcher.run()
            except Livelock as livelock:
                self._livelock = str(livelock)
            return self.result()

    def result(self) -> Result:
        """The run so far. Jobs that have not ended are stuck if nothing more can happen, and otherwise running."""
        over = self._livelock is not None or self.env.dispatcher.next_due() is None

        def unfinished(job: JobRow) -> JobRow:
            if not over:
                return job
            return job._replace(status="stuck", error=self._livelock or why_stuck(job, self.recorder, self.env))

        unsubmitted = []
        for entry in self.script.unsubmitted() if over else ():
            cause = f"it waits for {next(iter(entry.waits_for), 'its previous run')}, which never ends"
            unsubmitted.append(JobRow(None, entry.name, "stuck", None, None, self._livelock or cause, [], []))
        cpus = float(self.env.conf[settings.TASK_CPUS])
        result = self.recorder.result(unfinished, unsubmitted, self.script.labels, cpus)
        if over:
            result.stages[:] = [s._replace(status="stuck") if s.finished is None else s for s in result.stages]
        return result

    def close(self) -> None:
        self.env.close()


def _environment(
    scenario: Scenario, executors: list[resolve.Placement], chosen: dict[str, Any], every_tick: bool
) -> Environment:
    conf, master = resolve.spark_conf(scenario), Master.parse(scenario.cluster.master)
    pools = None
    if scenario.pools is not None:
        pools = {name: PoolSpec(pool.mode, pool.weight, pool.min_share) for name, pool in scenario.pools.items()}
    policies = Policies.from_conf(conf, pools)
    if master.kind == "standalone" and settings.EXECUTOR_CORES.key not in scenario.conf:  # SPEC-3
        policies = replace(policies, speculation=replace(policies.speculation, executor_slots=1))
    return Environment(
        conf,
        policies=replace(policies, **chosen),
        master=master,
        racks=resolve.racks(scenario, executors),
        seed=scenario.seed,
        every_tick=every_tick,
        stages_in_rdd_order=scenario.stage_order == "file",
        revive_phase=microseconds(scenario.cluster.revive_phase),
    )


def _cluster_plan(
    scenario: Scenario, executors: list[resolve.Placement], env: Environment, durations: DurationModel | None
) -> ClusterPlan:
    cluster, on_demand = scenario.cluster, None
    if offer := cluster.on_demand:
        grants = [
            actors.Grant(microseconds(offer.startup if grant.startup is None else grant.startup), grant.id, grant.host)
            for grant in offer.grants
        ]
        on_demand = actors.OnDemand(
            resolve.default_cores(scenario), microseconds(offer.startup), offer.capacity, grants
        )
    workload = Workload(
        duration_model=durations,
        fetch_failure_delay=microseconds(cluster.fetch_failure_delay),
        kill_delay=microseconds(cluster.kill_delay),
        count_records=env.policies.speculation.enabled and env.policies.speculation.efficiency,
    )
    return ClusterPlan([executor.spec() for executor in executors], on_demand, microseconds(cluster.latency), workload)
