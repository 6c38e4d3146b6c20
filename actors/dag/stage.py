"""Stages and jobs, as the DAGScheduler holds them."""

from typing import Any

from sparksim.messages import Action, DeterministicLevel, JobRequest, RDDNode, ShuffleDependency, StageInfo


class Stage:
    def __init__(
        self, stage_id: int, rdd: RDDNode, tasks: int, parents: list["ShuffleMapStage"], first_job: int
    ) -> None:
        self.id = stage_id
        self.rdd = rdd
        self.profile = 0
        self.parents = parents
        self.children: dict[Stage, None] = {}
        self.first_job = first_job
        self.job_ids: set[int] = set()
        self.next_attempt = 0
        self.latest_attempt = 0
        self.latest_tasks = tasks
        # It stays, even if a straggler goes on to finish the stage.
        self.latest_failure: str | None = None
        self.failed_attempts: set[int] = set()
        # Successes of attempts up to this one are ignored (DET-4).
        self.rolled_back_to = -1

    def __repr__(self) -> str:
        return f"stage {self.id} ({self.rdd.name})"

    @property
    def indeterminate(self) -> bool:
        return self.rdd.level is DeterministicLevel.INDETERMINATE

    def info(self) -> StageInfo:
        return StageInfo(
            stage_id=self.id,
            attempt=self.latest_attempt,
            rdd=self.rdd,
            tasks=self.latest_tasks,
            parent_ids=tuple(parent.id for parent in self.parents),
            shuffle_id=self.shuffle.shuffle_id if isinstance(self, ShuffleMapStage) else None,
            profile=self.profile,
        )


class ShuffleMapStage(Stage):
    def __init__(
        self, stage_id: int, shuffle: ShuffleDependency, parents: list["ShuffleMapStage"], first_job: int
    ) -> None:
        super().__init__(stage_id, shuffle.rdd, shuffle.rdd.partitions, parents, first_job)
        self.shuffle = shuffle
        self.pending: set[int] = set()
        self.map_stage_jobs: list[ActiveJob] = []
        self.last_checksum_mismatch = 0


class ResultStage(Stage):
    def __init__(
        self,
        stage_id: int,
        rdd: RDDNode,
        partitions: tuple[int, ...],
        action: Action,
        parents: list[ShuffleMapStage],
        first_job: int,
    ) -> None:
        super().__init__(stage_id, rdd, len(partitions), parents, first_job)
        self.partitions = partitions
        self.action = action
        # In the job's order.
        self.unfinished = dict.fromkeys(partitions)
        self.values: dict[int, Any] = {}

    @property
    def has_results(self) -> bool:
        return len(self.unfinished) < len(self.partitions)


class ActiveJob:
    def __init__(self, request: JobRequest, final_stage: Stage) -> None:
        self.id = request.job_id
        self.properties = request.properties
        self.listener = request.listener
        self.final_stage = final_stage
