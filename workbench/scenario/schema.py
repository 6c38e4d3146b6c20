"""The JSON Schema of a scenario: what the loader accepts, as an editor's YAML parser sees it."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from sparksim.scenario.model import OPTIONAL_SECTIONS, Scenario


def _any_case(*words: str) -> JsonSchemaValue:
    """JSON Schema's patterns have no flag for case."""
    spelt = ("".join(f"[{c.lower()}{c.upper()}]" if c.isalpha() else c for c in word) for word in words)
    return {"type": "string", "pattern": rf"^\s*({'|'.join(spelt)})\s*$"}


_QUOTED_NUMBER = {"type": "string", "pattern": r"^\s*[+-]?[0-9_.]+([eE][+-]?[0-9]+)?\s*$"}
_QUOTED_BOOLEAN = _any_case("true", "false", "yes", "no", "on", "off", "t", "f", "y", "n", "1", "0")
_NULL = {"type": "null"}
_EMPTY = {"type": ["null", "array", "object"], "maxItems": 0, "maxProperties": 0}


class _Lenient(GenerateJsonSchema):
    """The loader reads every scalar from its text, so it does not matter which type YAML would give it."""

    def int_schema(self, schema: core_schema.IntSchema) -> JsonSchemaValue:
        return {"anyOf": [super().int_schema(schema), _QUOTED_NUMBER]}

    def float_schema(self, schema: core_schema.FloatSchema) -> JsonSchemaValue:
        return {"anyOf": [super().float_schema(schema), _QUOTED_NUMBER]}

    def bool_schema(self, schema: core_schema.BoolSchema) -> JsonSchemaValue:
        return {"anyOf": [{"type": "boolean"}, {"enum": [0, 1]}, _QUOTED_BOOLEAN]}

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        return super().str_schema(schema) | {"type": ["string", "number", "boolean"]}

    def literal_schema(self, schema: core_schema.LiteralSchema) -> JsonSchemaValue:
        return {"anyOf": [{"enum": schema["expected"]}, _any_case(*schema["expected"])]}

    def dict_schema(self, schema: core_schema.DictSchema) -> JsonSchemaValue:
        return super().dict_schema(schema) | {"propertyNames": self.generate_inner(schema["keys_schema"])}

    def tagged_union_schema(self, schema: core_schema.TaggedUnionSchema) -> JsonSchemaValue:
        return {"anyOf": [self.generate_inner(choice) for choice in schema["choices"].values()]}

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        """A key with nothing after it counts as left out."""
        inner = super().default_schema(schema)
        default = {"default": value} if (value := inner.pop("default", None)) not in (None, []) else {}
        choices = inner["anyOf"] if inner.keys() == {"anyOf"} else [inner]
        return {"anyOf": choices if _NULL in choices else [*choices, _NULL]} | default

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        inner = super().model_schema(schema)
        return inner if "required" in inner else inner | {"type": ["object", "null"]}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def json_schema() -> dict[str, Any]:
    schema = Scenario.model_json_schema(schema_generator=_Lenient)
    for key in OPTIONAL_SECTIONS:
        schema["properties"][key]["anyOf"].append(_EMPTY)
    schema["$defs"]["Cluster"]["properties"]["on_demand"]["anyOf"] += [{"type": "boolean"}, _QUOTED_BOOLEAN]
    sections = {"required": ["cluster", "rdds", "jobs"], "patternProperties": {r"^(x-|\.)": {}}}
    return {"$schema": _Lenient.schema_dialect} | schema | sections
