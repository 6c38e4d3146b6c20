"""Pydantic's own constructor is the reference for a builder."""

import pickle
from fractions import Fraction
from functools import cache
from inspect import signature
from math import inf, nan

import pytest
from pydantic import ValidationError

from sparksim import Simulation
from sparksim import messages as m
from sparksim.scenario import gallery
from tests.actors.bench import launch
from tests.messages.test_vocabulary import KINDS


class Text(str):
    pass


ODD_VALUES = [
    *(None, True, 0, -1, 2**70, 1.0, 1.5, nan, Fraction(1, 2), "", "7", "killed", "\ud83d", Text("1"), b"1"),
    *((), (1,), ("1",), (None,), (True,), ((1, 2),), [1], {}, object()),
    *(m.TaskLocality.ANY, m.TaskState.RUNNING, m.Success(), m.ExecutorKilled(), m.TaskResult(), launch()),
]


@cache
def samples():
    """A real message of each type that the bundled scenarios send or publish."""
    found = {}
    for name in gallery():
        simulation = Simulation(name)
        simulation.env.bus.subscribe(lambda event: found.setdefault(type(event), event))
        simulation.env.dispatcher.taps.append(lambda _, __, message: found.setdefault(type(message), message))
        simulation.run()
    return found


def outcome(build, fields):
    try:
        message = build(**fields)
    except ValidationError as error:
        return [(problem["loc"], problem["type"]) for problem in error.errors()]
    return type(message), [(name, type(value), repr(value)) for name, value in message]


def test_a_builder_takes_converts_and_refuses_each_value_as_pydantic_does():
    assert {m.LaunchTask, m.StatusUpdate, m.CompletionEvent, m.ResourceOffers, m.OfferDeclined} <= samples().keys()
    for kind, sample in samples().items():
        build, fields = m.builder(kind), dict(sample)
        required = {name: fields[name] for name, field in kind.model_fields.items() if field.is_required()}
        for given in (fields, required, *(fields | {name: value} for name in fields for value in ODD_VALUES)):
            assert outcome(build, given) == outcome(kind, given), given


def test_every_message_has_a_builder_with_its_fields():
    for kind in KINDS:
        build = m.builder(kind)
        assert build is kind or list(signature(build).parameters) == list(kind.model_fields)


def test_no_message_has_a_field_that_a_builder_would_mistake():
    fields = [item for kind in KINDS for item in kind.model_fields.items()]
    assert not {name for name, _ in fields} & {"message", "names", "new", "type", "tuple", "map", "str"}
    assert not [name for name, field in fields if field.default_factory or field.alias or field.validate_default]


@pytest.mark.parametrize("bad", [{"cores": 0}, {"slowdown": 0.0}, {"slowdown": inf}, {"slowdown": nan}])
def test_a_builder_keeps_a_fields_bounds(bad):
    with pytest.raises(ValidationError, match=next(iter(bad))):
        m.builder(m.ExecutorSpec)(**{"executor_id": "1", "host": "host", "cores": 1} | bad)


def test_a_builder_leaves_a_users_class_to_pydantic():
    class Greeting(m.Event, str_to_upper=True):
        word: str

    assert m.builder(Greeting)(time=0, word="hello").word == "HELLO"


@pytest.mark.parametrize("fields", [{}, {"executor_id": "1", "no_such_field": 1}])
def test_a_builder_refuses_a_missing_or_unknown_field(fields):
    with pytest.raises(TypeError, match="field" if fields else "executor_id"):
        m.builder(m.LaunchedExecutor)(**fields)


def test_a_built_message_is_an_ordinary_frozen_model():
    usual = launch()
    built = m.builder(m.LaunchTask)(**dict(usual))
    with pytest.raises(ValidationError, match="frozen"):
        built.partition = 1
    assert built == usual == pickle.loads(pickle.dumps(built))
    assert (hash(built), built.model_dump()) == (hash(usual), usual.model_dump())
    assert built.model_copy(update={"partition": 9}) == m.LaunchTask(**dict(usual) | {"partition": 9})
