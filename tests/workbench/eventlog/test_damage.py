"""However a log is damaged, the outcome is a result or a clear refusal."""

from contextlib import suppress

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sparksim.cli.comparison import comparison
from sparksim.eventlog.annotate import annotated_yaml
from sparksim.eventlog.replay import replay_log
from sparksim.eventlog.whatif import what_if
from sparksim.scenario import parse_scenario
from sparksim.support.errors import InputError
from tests.workbench.eventlog.samples import FORMATS, events_of, recorded, text_of, write_events

NAMES = [
    "barrier",
    "dynamic-allocation",
    "exclude-on-failure",
    "executor-lost-reduce",
    "job-cancelled",
    "lesson-aqe",
    "locality-wait-3s",
    "speculation",
    "task-fails-always",
]
CONTAINERS = [path.read_bytes() for path in (*sorted(FORMATS.glob("app-*")), recorded("lesson"))] + [text_of("lesson")]
ODD_VALUES = [None, True, -1, 0, 1, 3, 10**6, 10**15, 2**63, 1.5, "", " ", "driver", "1", "\x1b[2J", [], [0], [[]], {}]
BULK = {"Accumulables", "Task Executor Metrics", "Push Based Shuffle", "Stack Trace", "Accumulator Updates"}

seeded = settings(
    max_examples=150,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


def survives(path):
    try:
        replay = replay_log(path)
    except InputError as error:
        assert path.name in str(error)
        return
    assert replay.recorded.to_dict()["makespan"] >= 0
    assert "\x1b" not in comparison(replay, {"recorded": replay.recorded, "replayed": replay.replayed}, [], None)
    assert parse_scenario(annotated_yaml(replay)) == replay.scenario
    with suppress(InputError):
        what_if(replay.scenario, executors=2)


def places(value):
    """Every (container, key) within an event."""
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        if key not in BULK:
            yield value, key
            yield from places(value[key])


def damage_events(events, random):
    for _ in range(random.randint(1, 6)):
        # Each kind of event is as likely as the others, though most are about tasks.
        kind = random.choice(sorted({str(event.get("Event")) for event in events}))
        at = random.choice([index for index, event in enumerate(events) if str(event.get("Event")) == kind])
        how = random.choice(["drop", "drop kind", "repeat", "move", "cut", "no key", "odd", "odd", "nudge", "nudge"])
        container, key = random.choice(list(places(events[at])) or [({"": 0}, "")])
        if how == "drop":
            del events[at]
        elif how == "drop kind":
            events[1:] = [event for event in events[1:] if event.get("Event") != kind]
        elif how in ("repeat", "move"):
            events.insert(random.randrange(len(events)), events[at] if how == "repeat" else events.pop(at))
        elif how == "cut":
            del events[at + 1 :]
        elif how == "no key":
            del container[key]
        elif how == "nudge" and isinstance(container[key], int):
            container[key] += random.choice([-5000, -1, 1, 5000])
        else:
            container[key] = random.choice(ODD_VALUES)
        if len(events) < 2:
            break
    return events


@seeded
@given(st.sampled_from(NAMES), st.randoms(use_true_random=True))
def test_damaged_events(tmp_path, name, random):
    survives(write_events(tmp_path / "damaged", damage_events(events_of(name), random)))


@seeded
@given(st.sampled_from(range(len(CONTAINERS))), st.randoms(use_true_random=True))
def test_damaged_bytes(tmp_path, which, random):
    data = bytearray(CONTAINERS[which])
    for _ in range(random.randint(1, 4)):
        at = random.randrange(min(len(data), random.choice([32, len(data)])) or 1)
        data[at : at + random.choice([0, 1, 1, 100, len(data)])] = random.randbytes(random.choice([0, 1, 1, 8]))
    (tmp_path / "damaged").write_bytes(data)
    survives(tmp_path / "damaged")
