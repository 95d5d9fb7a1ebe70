"""Digests of users' own Python, and descriptions of the errors that it raises."""

import ast
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import find_spec
from pathlib import Path

from probeaudit.support.digests import digest, file_digest


def describe_error(error: Exception) -> str:
    """Return an error as one message, with the file and line that raised it."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    ours = isinstance(error, ImportError | SyntaxError) or Path(place.filename).name == "pkgutil.py"
    where = "" if ours else f" ({Path(place.filename).name}, line {place.lineno})"
    return f"{type(error).__name__}: {error}{where}"


def source_digest(module: str) -> str:
    """Return a digest of a module, and of the user's modules that it imports.

    Nothing is imported. Of the installed packages, only the module's own is followed.
    """
    top = module.partition(".")[0]
    everywhere = [Path(entry).resolve() for entry in sys.path]
    own = [root for root in everywhere if not _holds_libraries(root)]

    if (spec := find_spec(top)) and spec.origin:  # an editable install need not be on the path
        everywhere.insert(0, Path(spec.origin).parents[bool(spec.submodule_search_locations)])

    digests = {}
    pending, visited = [module], set()
    while pending:
        if not (name := pending.pop()) or name in visited:
            continue
        visited.add(name)
        pending.append(name.rpartition(".")[0])
        package = name.partition(".")[0]
        # Our own code has versions of its own, and is on the path in a checkout.
        if package == "probeaudit" and package != top:
            continue
        roots = everywhere if package == top else own
        if file := _module_file(name, roots):
            digests[name] = file_digest(file)
            pending.extend(_imports(name, file))
    return digest(digests)


def is_library_file(file: str) -> bool:
    """Whether a source file belongs to Python or to an installed package."""
    return file.startswith("<frozen") or any(map(_holds_libraries, Path(file).parents))


@cache
def _holds_libraries(root: Path) -> bool:
    installed = root.name in ("site-packages", "dist-packages")
    return installed or root.is_relative_to(Path(sysconfig.get_path("stdlib")).resolve())


def _module_file(name: str, roots: list[Path]) -> Path | None:
    stem = name.replace(".", "/")
    endings = ["/__init__.py", *EXTENSION_SUFFIXES, ".py"]
    candidates = (root / f"{stem}{ending}" for root in roots for ending in endings)
    return next(filter(Path.is_file, candidates), None)


def _imports(name: str, file: Path) -> Iterator[str]:
    try:
        tree = ast.parse(file.read_bytes() if file.suffix == ".py" else b"")
    except SyntaxError:
        return  # importing it reports this better
    package = name.split(".") if file.name == "__init__.py" else name.split(".")[:-1]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else []
            prefix = ".".join(filter(None, [*base, node.module]))
            yield from (f"{prefix}.{alias.name}" for alias in node.names)
