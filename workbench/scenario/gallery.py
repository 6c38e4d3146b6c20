"""The scenarios that ship with the package."""

from importlib.resources import files
from pathlib import Path


def gallery() -> dict[str, Path]:
    paths = (Path(str(entry)) for entry in files("sparksim.scenarios").iterdir())
    return {path.stem: path for path in sorted(paths, key=lambda path: path.stem) if path.suffix == ".yaml"}
