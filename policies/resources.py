"""What a task needs of an executor, and so how many can run on it at once (RES-1 to RES-7)."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Self

from sparksim.messages import Cores, Resources
from sparksim.policies import settings
from sparksim.policies.conf import SettingError, SparkConf
from sparksim.support.forking import shared

CPUS, CORES = "cpus", "cores"
# Spark counts shares of a device in whole numbers, of which this many make one device.
_WHOLE = 10**16


class ProfileError(SettingError):
    """A profile that Spark would refuse. `resource` names the request at fault, and `key` the setting for it."""

    def __init__(self, problem: str, resource: str = CPUS) -> None:
        setting = settings.TASK_CPUS if resource == CPUS else settings.resource_amount("task", resource)
        super().__init__(setting.key, problem)
        self.args = (problem,)
        self.resource = resource


@shared
@dataclass(frozen=True)
class ResourceProfile:
    """What a stage asks for each task and for each executor. Only the cpus and the cores fall back on the settings."""

    conf: SparkConf = field(compare=False, repr=False)
    task: Mapping[str, float]
    executor: Mapping[str, int]
    id: int = field(default=0, compare=False)
    name: str = field(default="default", compare=False)
    task_cpus: Cores = field(init=False, compare=False)
    # Only a cache of `slots`.
    _counted: dict[tuple[Cores, Resources], int] = field(default_factory=dict, init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        cpus = Fraction(str(self.task[CPUS])) if self.id and CPUS in self.task else self.conf[settings.TASK_CPUS]
        object.__setattr__(self, "task_cpus", cpus.numerator if cpus.denominator == 1 else cpus)

    @classmethod
    def from_conf(cls, conf: SparkConf) -> Self:
        """The default profile (RES-1)."""
        task = {CPUS: float(conf[settings.TASK_CPUS]), **settings.resource_amounts(conf, "task")}
        executor = {CORES: conf[settings.EXECUTOR_CORES]} if settings.EXECUTOR_CORES in conf else {}
        return cls(conf, task, executor | settings.resource_amounts(conf, "executor"))

    @property
    def task_resources(self) -> dict[str, float]:
        return {name: amount for name, amount in self.task.items() if name != CPUS}

    @property
    def borrows_executors(self) -> bool:
        """A TaskResourceProfile without dynamic allocation runs on the executors that there are (RES-4)."""
        return bool(self.id) and not self.executor and not self.conf[settings.DYNAMIC_ALLOCATION]

    def executor_cores(self, usual: int) -> int:
        """The size of an executor that is started for it, where the default profile's has `usual` cores."""
        return self.executor.get(CORES, usual) if self.id else usual

    @property
    def executor_resources(self) -> dict[str, int]:
        if self.borrows_executors:
            return settings.resource_amounts(self.conf, "executor")
        return {name: amount for name, amount in self.executor.items() if name != CORES}

    def suits(self, executor_profile: int) -> bool:
        """Whether its tasks may run on an executor that was started for that profile (RES-4)."""
        return self.id == executor_profile or self.borrows_executors

    def slots(self, cores: Cores, resources: Resources = ()) -> int:
        """How many tasks fit in so many cores and resources. What is left over stays idle (OFF-7, RES-2)."""
        if (slots := self._counted.get((cores, resources))) is None:
            by_resources = (self.slots_by(name, resources) for name in self.task if name != CPUS)
            slots = self._counted[cores, resources] = min([self.slots_by_cores(cores), *by_resources])
        return slots

    def slots_by_cores(self, cores: Cores) -> int:
        return cores // self.task_cpus

    def slots_by(self, name: str, resources: Resources) -> int:
        """The same, going by one custom resource alone."""
        devices, size = self._claim(name)
        return sum(free // size for free in dict(resources).get(name, ())) // devices

    def assign(self, free: Resources) -> Resources:
        """What one more task takes of each device: the first ones that have enough left (RES-2)."""
        taken = []
        for name, left in free:
            if name in self.task:
                devices, size = self._claim(name)
                chosen = [address for address, amount in enumerate(left) if amount >= size][:devices]
                taken.append((name, tuple(size * (address in chosen) for address in range(len(left)))))
        return tuple(taken)

    @cached_property
    def devices(self) -> Resources:
        """The resources of an idle executor. Spark 3.5 divides devices into task-sized parts in advance (RES-3)."""
        amounts = sorted(self.executor_resources.items())
        if self.conf.rules.shares_devices:
            return tuple((name, (_WHOLE,) * count) for name, count in amounts)
        return tuple((name, (_tasks_on(count, min(1, self.task.get(name, 1))),)) for name, count in amounts)

    def limits(self) -> dict[str, int]:
        """How many tasks each resource allows on an executor, as far as the requests tell. The cpus come first."""
        cores = self.executor_cores(self.conf[settings.EXECUTOR_CORES])
        limits = {CPUS: self.slots_by_cores(cores)} if settings.EXECUTOR_CORES in self.conf else {}
        held = self.executor_resources
        return limits | {name: _tasks_on(held.get(name, 0), amount) for name, amount in self.task_resources.items()}

    @property
    def max_tasks(self) -> int:
        """How many tasks the driver expects an executor to run at once (DYN-3, SPEC-3)."""
        return max(1, min(self.limits().values(), default=1))

    def barrier_slots(self, cores: Cores, resources: Resources) -> int:
        """The slots that Spark counts for a barrier stage. It looks only at the profile's scarcest resource (RES-6)."""
        limits, by_cores = self.limits(), self.slots_by_cores(cores)
        name = min(limits, key=limits.__getitem__, default=CPUS)
        if name == CPUS:
            return by_cores
        free, amount = dict(resources).get(name, ()), self.task[name]
        slots = _tasks_on(len(free), amount) if self.conf.rules.shares_devices else int(sum(free) / amount)
        return slots if CPUS in limits else min(slots, by_cores)

    def validate(self) -> None:
        """Raises ProfileError for requests that Spark would refuse (RES-1)."""
        held, rules = self.executor_resources, self.conf.rules
        if not (rules.shares_cores or isinstance(self.task_cpus, int)):
            raise ProfileError(f"Spark {self.conf.version} takes only a whole number of cpus")
        largest_share = 1 if rules.shares_devices and self.id and not self.executor else 0.5
        for name, amount in self.task_resources.items():
            if amount > largest_share and amount % 1:
                raise ProfileError(f"a task takes a whole number of {name}, or at most {largest_share:g} of one", name)
            if amount > held.get(name, 0):
                own = self.id and not self.borrows_executors
                where = "the profile's `executor`" if own else settings.resource_amount("executor", name).key
                problem = f"a task needs {amount:g} {name} and an executor has {held.get(name, 0)}; see {where}"
                raise ProfileError(problem, name)

    def _claim(self, name: str) -> tuple[int, int]:
        """How many devices a task uses, and how much it takes of each."""
        amount = self.task[name]
        if not self.conf.rules.shares_devices:
            return 1, max(1, int(amount))
        return (int(amount), _WHOLE) if amount >= 1 else (1, int(amount * _WHOLE))


def _tasks_on(devices: int, amount: float) -> int:
    """How many tasks that each need `amount` fit on so many devices. A fraction must come from a single device."""
    return devices * int(1 / amount) if amount < 1 else devices // int(amount)


class Room:
    """What is free on one executor."""

    def __init__(self, profile: int, cores: Cores, resources: Resources) -> None:
        self.profile = profile
        self.cores = cores
        self.resources = resources

    def slots(self, profile: ResourceProfile) -> int:
        return profile.slots(self.cores, self.resources) if profile.suits(self.profile) else 0

    def take(self, profile: ResourceProfile) -> Resources:
        self.hold(profile, taken := profile.assign(self.resources))
        return taken

    def hold(self, profile: ResourceProfile, taken: Resources) -> None:
        self.cores -= profile.task_cpus
        self.resources = adjusted(self.resources, taken, -1)

    def give_back(self, profile: ResourceProfile, taken: Resources) -> None:
        self.cores += profile.task_cpus
        self.resources = adjusted(self.resources, taken, 1)


def adjusted(free: Resources, taken: Resources, sign: int) -> Resources:
    """What is free once a task has taken these (-1), or given them back (1)."""
    changes = dict(taken)
    return tuple(
        (name, tuple(a + sign * b for a, b in zip(left, changes[name], strict=True)) if name in changes else left)
        for name, left in free
    )


class ResourceProfileManager:
    """An application's profiles by id: the default, those that it declares, and then those that merging makes."""

    def __init__(
        self, conf: SparkConf, declared: Mapping[str, tuple[Mapping[str, float], Mapping[str, int]]] | None = None
    ) -> None:
        """`declared` gives each profile's requests for a task and for an executor, by its name."""
        self.default = ResourceProfile.from_conf(conf)
        self.ids = {name: number for number, name in enumerate(declared or (), 1)}
        self._profiles = [self.default]
        self._profiles += [
            ResourceProfile(conf, *asks, self.ids[name], name) for name, asks in (declared or {}).items()
        ]
        # Only cores count, and every task takes the same.
        self.are_plain = not declared and not self.default.task_resources

    def __getitem__(self, profile_id: int) -> ResourceProfile:
        return self._profiles[profile_id]

    def __iter__(self) -> Iterator[ResourceProfile]:
        return iter(self._profiles)

    def id_of(self, name: str | None) -> int:
        if name is not None and name not in self.ids:
            raise ProfileError(f"there is no resource profile {name!r}")
        return 0 if name is None else self.ids[name]

    def room(self, profile_id: int, cores: int) -> Room:
        """An idle executor that was started for that profile."""
        return Room(profile_id, cores, self[profile_id].devices)

    def granted_slots(self, profile: ResourceProfile, usual_cores: int) -> int:
        """Its slots on an executor that is started on demand."""
        owner = self.default if profile.borrows_executors else profile
        return self.room(owner.id, owner.executor_cores(usual_cores)).slots(profile)

    def most_slots(self, profile_id: int, cores: int) -> int:
        """No more tasks than this ever run at once on such an executor, whatever their profiles."""
        room = self.room(profile_id, cores)
        fitting = [profile for profile in self if room.slots(profile)]
        return min(sum(map(room.slots, fitting)), max((each.slots_by_cores(cores) for each in fitting), default=0))

    def merge(self, names: Iterable[str | None]) -> ResourceProfile:
        """The profile of a stage whose RDDs name these: if they differ, the most that any asks of each (RES-5)."""
        profiles = [self[number] for number in sorted({self.id_of(name) for name in names} - {0})]
        if len(profiles) <= 1:
            return profiles[0] if profiles else self.default
        name = " + ".join(profile.name for profile in profiles)
        if not self.default.conf[settings.MERGE_PROFILES]:
            raise ProfileError(f"one stage has several resource profiles ({name}); set {settings.MERGE_PROFILES.key}")
        # A dict keeps the last of equal keys, so sorting leaves the largest request for each resource.
        task = dict(sorted(request for profile in profiles for request in profile.task.items()))
        executor = dict(sorted(request for profile in profiles for request in profile.executor.items()))
        merged = replace(self.default, task=task, executor=executor, id=len(self._profiles), name=name)
        if merged in self._profiles[1:]:
            return self[self._profiles.index(merged, 1)]
        merged.validate()
        if not merged.limits().get(CPUS, 1):
            raise ProfileError(f"a task of the merged profile ({name}) needs more cores than its executors have")
        self._profiles.append(merged)
        return merged


def executor_slots(conf: SparkConf) -> int:
    """How many tasks the driver expects an executor of the default profile to run at once (DYN-3)."""
    return ResourceProfile.from_conf(conf).max_tasks
