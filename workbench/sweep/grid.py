"""Runs a scenario over a grid of changes and seeds."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from itertools import product
from math import prod
from typing import Any

from sparksim.policies import SettingError, SparkConf, settings
from sparksim.scenario import Scenario, override, resolve
from sparksim.scenario.changes import Changes
from sparksim.scenario.notices import notices
from sparksim.scenario.pools import local_pools_file
from sparksim.scenario.values import Notify, ignore
from sparksim.simulation import Simulation
from sparksim.simulation.budget import Budget
from sparksim.simulation.prediction import prediction_of
from sparksim.support.errors import InputError, quoted
from sparksim.support.files import note_input
from sparksim.support.locations import shown_location
from sparksim.support.parallel import Failure, run_all
from sparksim.sweep.results import Run, Settings, Sweep

MAX_RUNS = 100_000

_NOTICES_SHOWN = 10
_SHAPE = ("executors", "cores")
_OPTIONS = (*_SHAPE, "data", "even")
_PARTITIONS = "partitions."  # and then a stage's name


def parse_vary(pairs: Iterable[str]) -> dict[str, list[str]]:
    grid: dict[str, list[str]] = {}
    for pair in pairs:
        key, equals, listed = pair.partition("=")
        stage, named, counts = listed.partition("=")
        if named and key.strip() == "partitions":  # as the option is written
            key, listed = _PARTITIONS + stage.strip(), counts
        values = [value.strip() for value in listed.split(",") if value.strip()]
        if not equals or not values:
            raise InputError(f"--vary {quoted(pair)}: write KEY=A,B,C, such as executors=2,4,8")
        grid.setdefault(key.strip(), []).extend(values)
    return grid


def sweep(
    scenario: Scenario,
    vary: Mapping[str, Iterable[object]],
    seeds: int = 1,
    *,
    change: Callable[..., Scenario] = override,
    options: Changes | None = None,
    price: float | None = None,
    deadline: float | str | None = None,
    workers: int | None = None,
    address: str | None = None,
    progress: Callable[[int, int], None] | None = None,
    notify: Notify = ignore,
) -> Sweep:
    """Every combination of the values in `vary`, each with `seeds` seeds from the scenario's own.

    A key is `executors`, `cores`, `data`, `even`, `partitions.` and a stage's name, or a setting.
    `change` applies them: pass `what_if` for a scenario from a log. `options` are applied before them.
    `notify` is told what else has to change with them. `price` is that of a core-hour.
    """
    budget = Budget.of(price, deadline)
    vary = {_PARTITIONS + key if key in scenario.rdds and key not in _OPTIONS else key: vary[key] for key in vary}
    axes = {key: _axis(key, values) for key, values in vary.items()}
    total = prod(map(len, axes.values())) * seeds
    if not 1 <= total <= MAX_RUNS:
        raise InputError(f"a sweep takes 1 to the limit of {MAX_RUNS:,} runs, not {total:,}")
    start = change(scenario, options) if options else scenario
    grid = [
        (dict(zip(axes, values, strict=True)), start.seed + offset)
        for values in product(*axes.values())
        for offset in range(seeds)
    ]
    _try_values(start, change, [chosen for chosen, _ in grid[::seeds]], notify)
    play = partial(_run, scenario, change, options, resolve.stops_after(start))
    results = run_all(play, grid, workers=workers, address=address, progress=progress, notify=notify, keep_going=True)
    runs = [
        Run(chosen, seed, error=result.error) if isinstance(result, Failure) else result
        for (chosen, seed), result in zip(grid, results, strict=True)
    ]
    return Sweep([run._replace(settings=_shown(run.settings)) for run in runs], budget)


def _shown(chosen: Settings) -> Settings:
    """A value may name a pools file."""
    return {key: shown_location(value) if isinstance(value, str) else value for key, value in chosen.items()}


def _try_values(scenario: Scenario, change: Callable[..., Scenario], points: list[Settings], notify: Notify) -> None:
    """Passes on what each value brings with it, and refuses a grid of which nothing can run."""
    refusal, any_runs = None, False
    tried: set[tuple[str, int | str]] = set()
    said: list[str] = []
    known = set(notices(scenario))
    for chosen in points:
        if any_runs and tried.issuperset(chosen.items()):
            continue
        tried.update(chosen.items())
        try:
            changed = at_point(scenario, change, chosen, notify=said.append)
        except InputError as error:
            refusal = refusal or str(error)
        else:
            any_runs = True
            said += [notice for notice in notices(changed) if notice not in known and not notice.startswith("rdds.")]
    if not any_runs:
        raise InputError(re.sub(r"^--conf", "--vary", str(refusal)))
    for text in list(dict.fromkeys(said))[:_NOTICES_SHOWN]:
        notify(text)


def at_point(scenario: Scenario, change: Callable[..., Scenario], chosen: Settings, **options: Any) -> Scenario:
    conf = {key: value for key, value in chosen.items() if key not in _OPTIONS and not key.startswith(_PARTITIONS)}
    counts = {key.removeprefix(_PARTITIONS): value for key, value in chosen.items() if key.startswith(_PARTITIONS)}
    asked: dict[str, Any] = {key: chosen[key] for key in _OPTIONS if chosen.get(key, "none") != "none"}
    if counts:
        asked["partitions"] = counts
    return change(scenario, **{"executors": None, "cores": None} | asked, conf=conf, **options)


def _axis(key: str, values: Iterable[object]) -> list[int | str]:
    """Refuses what is mistyped before anything runs. A combination that Spark would refuse fails only its own runs."""
    texts = list(dict.fromkeys(str(value).lower() if isinstance(value, bool) else str(value) for value in values))
    if key in _SHAPE or key.startswith(_PARTITIONS):
        if odd := [text for text in texts if not (text.isdecimal() and len(text) < 10)]:
            raise InputError(f"--vary {key}: {quoted(odd[0])} is not a whole number")
        return list(dict.fromkeys(map(int, texts)))
    if key == "data":
        try:
            return list(dict.fromkeys(f"{Changes.of(data=text).data:g}" for text in texts))
        except InputError as error:
            raise InputError(f"--vary {str(error).removeprefix('--')}") from None
    if key != "even" and not key.startswith("spark.") and not settings.name_of(f"spark.{key}"):
        raise InputError(
            f"--vary {key}: the key must be executors, cores, data, even, partitions.STAGE or a setting that starts "
            "with spark."
        )
    try:
        for text in texts if key in settings.SETTINGS else ():
            SparkConf({key: text}).get(settings.SETTINGS[key])
    except SettingError as error:
        raise InputError(f"--vary {error}") from None
    if settings.ALLOCATION_FILE.key in (key, f"spark.{key}"):
        note_input(*map(local_pools_file, texts))
    return [*texts]


def _run(
    scenario: Scenario,
    change: Callable[..., Scenario],
    options: Changes | None,
    stops_after: float,
    cell: tuple[Settings, int],
) -> Run:
    chosen, seed = cell

    def changed(measured: Scenario) -> Scenario:
        return at_point(change(measured, options) if options else measured, change, chosen, seed=seed)

    try:
        result = replace(Simulation(changed(scenario)).run(), stops_after=stops_after)
    except InputError as error:
        return Run(chosen, seed, error=str(error))
    if stuck := next((job for job in result.jobs if job.status == "stuck"), None):
        return Run(chosen, seed, error=f"job {stuck.name} is stuck: {stuck.error}")
    failed = sum(job.status != "succeeded" for job in result.jobs)
    run = Run(chosen, seed, result.makespan, result.core_seconds, failed, at_least=result.at_least)
    finished = all(job.status != "failed" for job in result.jobs)
    run = run._replace(held_core_seconds=result.held_core_seconds, finished=finished)
    if not scenario.cluster.recorded:
        return run
    found = prediction_of(scenario, changed, result, workers=1)
    return run._replace(job_time=found.job_time, low=found.low, high=found.high, widest=found.widest)
