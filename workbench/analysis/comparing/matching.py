"""Which stage or job of one run is which of another. Ids differ, and an edit to the program moves its lines."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq

from sparksim.analysis.comparing.measures import RunMeasures, StageMeasures
from sparksim.simulation.result import JobRow


def match_stages(old: RunMeasures, new: RunMeasures) -> dict[StageMeasures, StageMeasures]:
    """The old stage for each new one that has any. The surest signs go first, and the rest try weaker ones."""
    ours, theirs = _in_order(old), _in_order(new)
    # Lines tell stages apart only while the text stands still: after an edit, one may have moved to another's line.
    sites = [{stage.known_as.call_site for stage in stages} for stages in (ours, theirs)]
    edited = not (sites[0] <= sites[1] or sites[1] <= sites[0])

    def site(stage: StageMeasures) -> str | None:
        return _without_line(stage.known_as.call_site) if edited else stage.known_as.call_site

    signs: list[Callable[[StageMeasures], Hashable]] = [
        lambda stage: (site(stage), stage.shape, stage.known_as.operators, stage.rdds),
        lambda stage: (site(stage), stage.shape, stage.known_as.operators),
        lambda stage: (site(stage), stage.shape),
        lambda stage: (stage.shape, stage.known_as.operators) if edited else stage,  # its file has another name
    ]
    found: dict[StageMeasures, StageMeasures] = {}
    for sign in signs:
        found |= {theirs[j]: ours[i] for i, j in _paired([*map(sign, ours)], [*map(sign, theirs)])}
        taken = set(found.values())
        ours, theirs = [each for each in ours if each not in taken], [each for each in theirs if each not in found]
    return found


def newly_failed(old: RunMeasures, new: RunMeasures) -> list[JobRow]:
    """The jobs that did not succeed, unless the same job ended so before.

    Adaptive execution cancels jobs that it no longer needs, so a cancelled one counts only if none succeeded after it.
    """
    ours, theirs = ([_without_line(site) for _, site in run.jobs] for run in (old, new))
    before = {j: old.jobs[i][0].status for i, j in _paired(ours, theirs)}
    jobs = [job for job, _ in new.jobs]
    last_success = max((job.finished or 0 for job in jobs if job.status == "succeeded"), default=0)
    return [
        job
        for j, job in enumerate(jobs)
        if job.status not in ("succeeded", before.get(j))
        and (job.status != "cancelled" or (job.finished or 0) > last_success)
    ]


def _in_order(run: RunMeasures) -> list[StageMeasures]:
    """A query's independent stages start in any order, so they go by their size."""
    stages = (stage for stage in run.stages if stage.useful or stage.failed_tasks)
    return sorted(stages, key=lambda stage: (stage.place, stage.rows, stage.file_bytes, stage.id))


def _without_line(call_site: str | None) -> str | None:
    return call_site and call_site.partition(":")[0]


def _paired(ours: Sequence[Hashable], theirs: Sequence[Hashable]) -> Iterator[tuple[int, int]]:
    """The places of equal items: the longest stretches that the two share, and then those that have moved."""
    # Loops repeat their items. Taking off the equal ends keeps their rounds in step, and the search short.
    start = _in_common(ours, theirs)
    end = _in_common(ours[start:][::-1], theirs[start:][::-1])
    yield from ((i, i) for i in range(start))
    yield from ((len(ours) - i, len(theirs) - i) for i in range(1, end + 1))
    middles = ours[start : len(ours) - end], theirs[start : len(theirs) - end]
    left, come = defaultdict[Hashable, deque[int]](deque), list[int]()
    for kind, *places in SequenceMatcher(None, *middles, autojunk=False).get_opcodes():
        i, i_end, j, j_end = (start + place for place in places)
        if kind == "equal":
            yield from zip(range(i, i_end), range(j, j_end), strict=True)
            continue
        come += range(j, j_end)
        for place in range(i, i_end):
            left[ours[place]].append(place)
    yield from ((left[theirs[j]].popleft(), j) for j in come if left[theirs[j]])


def _in_common(ours: Sequence[Hashable], theirs: Sequence[Hashable]) -> int:
    return sum(takewhile(bool, map(eq, ours, theirs)))
