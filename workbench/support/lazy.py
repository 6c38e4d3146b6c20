"""A package's public names, imported on first use."""

from functools import cache
from importlib import import_module


def lazy_attribute(package: str, name: str) -> object:
    """For the `__getattr__` of a package that imports its public names under `if TYPE_CHECKING`."""
    homes = _homes(package)
    if name == "__all__":
        return sorted(homes)
    if name not in homes:
        raise AttributeError(f"module {package!r} has no attribute {name!r}")
    return getattr(import_module(homes[name]), name)


@cache
def _homes(package: str) -> dict[str, str]:
    """The module of each `import name as name`. Read from the source, so that there is no second list to keep."""
    import ast
    import pkgutil

    nodes = ast.walk(ast.parse(pkgutil.get_data(package, "__init__.py") or b""))
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom)]
    return {alias.name: str(node.module) for node in imports for alias in node.names if alias.asname}
