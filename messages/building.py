"""A quicker way to build the messages that are sent for every task and every executor.

Pydantic returns a value as it is if it already has exactly its field's type. A builder tests each field for that, and
puts the message together itself if all pass. Anything else goes to the constructor, to be converted or refused.
"""

from collections.abc import Callable
from enum import EnumType
from math import inf
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, ParamSpec, TypeVar, Union, cast, get_args, get_origin

from pydantic.fields import FieldInfo

from sparksim.messages.base import Message, family
from sparksim.messages.lineage import BY_TYPE

Fields = ParamSpec("Fields")
Built = TypeVar("Built", bound=Message)

# As with a dataclass's `__init__`, the source is written out for each class: a loop over fields would lose the gain.
_SOURCE = """
def build({parameters}):
    if not ({tests}):
        return Kind({arguments})
    message = new(Draft)
    {assignments}
    message.__pydantic_fields_set__ = names
    message.__pydantic_extra__ = message.__pydantic_private__ = None
    message.__class__ = Kind
    return message
"""


def builder(kind: Callable[Fields, Built]) -> Callable[Fields, Built]:
    """A function to call in place of this class of message. It is about twice as quick.

    It takes the same fields, by name or, which is quicker still if there are many, in their order.
    """
    model = cast(type[Message], kind)
    checks = model.__pydantic_decorators__
    is_ours = model.__module__.startswith("sparksim.")  # a user's class may validate in ways that are not seen here
    if not (is_ours and model.model_fields) or checks.model_validators or checks.field_validators:
        return kind

    class Draft(Message):
        """The message while it is put together, and not yet frozen. Objects of one class share their dicts' keys."""

        __setattr__ = object.__setattr__
        __delattr__ = object.__delattr__

    fields = model.model_fields
    scope: dict[str, Any] = {"Kind": kind, "Draft": Draft, "new": object.__new__, "names": set(fields)}
    scope |= {f"default_{name}": field.default for name, field in fields.items()}
    parameters = [name if field.is_required() else f"{name}=default_{name}" for name, field in fields.items()]
    if parameters != sorted(parameters, key=lambda parameter: "=" in parameter):
        parameters.insert(0, "*")  # a field with no default follows one that has one, so all must be named
    source = _SOURCE.format(
        parameters=", ".join(parameters),
        tests=" and ".join(_test(name, field, scope) for name, field in fields.items()),
        arguments=", ".join(f"{name}={name}" for name in fields),
        assignments="; ".join(f"message.{name} = {name}" for name in fields),
    )
    exec(source, scope)
    build: Callable[Fields, Built] = scope["build"]
    return build


def _test(name: str, field: FieldInfo, scope: dict[str, Any]) -> str:
    """An expression that holds only if the field's value is valid as it is. What it refers to goes into `scope`."""
    annotation = field.annotation
    if annotation is Any and not field.metadata:
        return "True"
    if field.metadata:
        return _test_of_bounds(name, field, scope)
    if get_origin(annotation) is tuple and get_args(annotation)[-1] is ...:
        scope[f"types_{name}"] = frozenset(_exact_types(get_args(annotation)[0]))
        return f"type({name}) is tuple and (not {name} or types_{name}.issuperset(map(type, {name})))"
    if get_origin(annotation) is Literal:
        scope[f"words_{name}"] = get_args(annotation)
        return f"type({name}) is str and {name} in words_{name}"
    types = _exact_types(annotation)
    if len(types) > 2:
        scope[f"types_{name}"] = frozenset(types)
        return f"type({name}) in types_{name}"
    scope |= {f"type{number}_{name}": each for number, each in enumerate(types)}
    tests = [
        f"{name} is None" if each is NoneType else f"type({name}) is type{n}_{name}" for n, each in enumerate(types)
    ]
    return f"({' or '.join(tests) or False})"


def _test_of_bounds(name: str, field: FieldInfo, scope: dict[str, Any]) -> str:
    """Of the constraints that a field can have, only a number's `gt` and `lt` are known here."""
    above = [each.gt for each in field.metadata if hasattr(each, "gt")]
    below = [each.lt for each in field.metadata if hasattr(each, "lt")]
    if field.annotation not in (int, float) or len(above + below) < len(field.metadata):
        return "False"
    scope[f"type_{name}"] = field.annotation
    scope[f"above_{name}"], scope[f"below_{name}"] = max(above, default=-inf), min(below, default=inf)
    return f"type({name}) is type_{name} and above_{name} < {name} < below_{name}"


def _exact_types(annotation: Any) -> list[type]:
    """The types of which every value is valid. Some types are missed, which costs only time."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return [each for part in parts for each in _exact_types(part)]
    if origin is Annotated and parts[1:] == (BY_TYPE,):
        return [parts[0]]
    if annotation in (int, str, bool, NoneType) or isinstance(annotation, EnumType):
        return [annotation]
    return [*family(annotation)] if isinstance(annotation, type(Message)) and issubclass(annotation, Message) else []
