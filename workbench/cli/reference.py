"""`sparksim list`, `show`, `schema` and `settings`."""

from typing import Annotated

import typer

from sparksim.cli import options
from sparksim.cli.console import write_bytes, write_json


def list_scenarios(json: options.Json = False) -> None:
    """List the bundled scenarios."""
    from sparksim.cli.table import labelled
    from sparksim.scenario import gallery, load_scenario

    described = {name: load_scenario(path).description or "" for name, path in gallery().items()}
    if json:
        write_json([{"name": name, "description": text} for name, text in described.items()])
        return
    indent = max(map(len, described)) + 2
    for name, text in described.items():
        print(*labelled(name, text, 3, indent), sep="\n")


def show(name: Annotated[str, typer.Argument(help="The name of a bundled scenario.")]) -> None:
    """Print a bundled scenario's YAML, to start from."""
    from sparksim.scenario import gallery
    from sparksim.support.errors import InputError, quoted, suggest
    from sparksim.support.locations import shown_location

    bundled = gallery()
    name = name.removesuffix(".yaml")
    if name not in bundled:
        raise InputError(f"there is no bundled scenario {quoted(shown_location(name))}; {suggest(name, bundled)}")
    write_bytes([bundled[name].read_bytes().rstrip()])


def schema() -> None:
    """Print the JSON Schema of a scenario, for editors."""
    import orjson

    from sparksim.scenario.schema import json_schema

    write_bytes([orjson.dumps(json_schema(), option=orjson.OPT_INDENT_2)])


def settings(json: options.Json = False) -> None:
    """List the Spark settings that the model reads."""
    from sparksim.cli.table import WIDTH
    from sparksim.policies.conf import Setting
    from sparksim.policies.settings import SETTINGS

    def default(setting: Setting[object], release: tuple[int, int]) -> str:
        value = setting.default_in(release) if setting.is_in(release) else "absent"
        return f"as {value.key}" if isinstance(value, Setting) else value or "unset"

    rows = [(key, default(setting, (4, 3)), default(setting, (3, 5))) for key, setting in sorted(SETTINGS.items())]
    if json:
        write_json([{"key": key, "defaults": {"4.3": new, "3.5": old}} for key, new, old in rows])
        return
    print("setting" + "default".rjust(WIDTH - 7))
    for key, new, old in rows:
        defaults = new if new == old else f"{new} (3.5: {old})"
        room = WIDTH - len(key)
        print(key + (defaults.rjust(room) if len(defaults) < room else "\n" + defaults.rjust(WIDTH)))
