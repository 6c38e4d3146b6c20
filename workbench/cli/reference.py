"""`sparksim list`, `show`, `schema` and `settings`."""

from typing import Annotated

import typer

from sparksim.cli import options


def list_scenarios(json: options.Json = False) -> None:
    """List the bundled scenarios."""
    import orjson

    from sparksim.cli.console import write_bytes
    from sparksim.cli.table import table
    from sparksim.scenario import gallery, load_scenario

    rows = [(name, load_scenario(path).description or "") for name, path in gallery().items()]
    if json:
        write_bytes([orjson.dumps([{"name": name, "description": description} for name, description in rows])])
    else:
        print("\n".join(table(("name", "shows"), rows)))


def show(name: Annotated[str, typer.Argument(help="The name of a bundled scenario.")]) -> None:
    """Print a bundled scenario's YAML, to start from."""
    from sparksim.cli.console import write_bytes
    from sparksim.errors import InputError, suggest
    from sparksim.scenario import gallery

    bundled = gallery()
    if name not in bundled:
        raise InputError(f"there is no bundled scenario {name!r}; {suggest(name, bundled)}")
    write_bytes([bundled[name].read_bytes().rstrip()])


def schema() -> None:
    """Print the JSON Schema of a scenario, for editors."""
    import orjson

    from sparksim.cli.console import write_bytes
    from sparksim.scenario import Scenario

    document = {"$schema": "https://json-schema.org/draft/2020-12/schema"} | Scenario.model_json_schema()
    document |= {"required": ["cluster", "rdds", "jobs"], "patternProperties": {r"^(x-|\.)": {}}}
    write_bytes([orjson.dumps(document, option=orjson.OPT_INDENT_2)])


def settings() -> None:
    """List the Spark settings that the model reads, with their defaults."""
    from sparksim.cli.table import table
    from sparksim.policies.settings import SETTINGS

    rows = [
        (key, str(getattr(s.default, "key", s.default) or "unset"), "absent" if s.since_4 else s.default_3_5 or "")
        for key, s in SETTINGS.items()
    ]
    print("\n".join(table(("setting", "default in 4.3", "in 3.5"), rows)))
