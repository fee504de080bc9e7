"""Work out what a notebook's results depend on, so that the build can leave the other notebooks alone."""

import ast
import hashlib
import json
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import metadata
from importlib.util import resolve_name
from pathlib import Path

import nbformat
from IPython.core.inputtransformer2 import TransformerManager
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name


def stamp(notebook: Path, source: Path) -> str:
    """Changes with the notebook's code, the files under ``source`` that it uses, or a library's version."""
    cells = [cell for cell in nbformat.read(notebook, as_version=4).cells if cell.cell_type == "code"]
    python = "\n".join(TransformerManager().transform_cell(cell.source) for cell in cells)  # with no %magics
    files = [(path.relative_to(source).as_posix(), _meaning(path)) for path in files_used(python, source)]
    parts = [(cell.source, cell.metadata) for cell in cells], files, _versions()
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def files_used(code: str, source: Path) -> list[Path]:
    """The modules under ``source`` that ``code`` imports, those that they import, and their data files."""
    files: set[Path] = set()
    seen: set[str] = set()
    waiting = [target for _, target in _imports(code, package="")]
    while waiting:
        if (target := waiting.pop()) in seen:
            continue
        seen.add(target)
        parts = target.split(".")
        # Importing a.b.c runs a, and then a.b. The last part may be a name in a module.
        modules = [path for n in range(len(parts)) if (path := _file_of(parts[: n + 1], source))]
        for depth, path in enumerate(modules, start=1):
            text = path.read_text(encoding="utf-8")
            data = (p for p in path.parent.iterdir() if p.is_file() and p.suffix != ".py" and p.name in text)
            files |= {path, *data}
            imports = list(_imports(text, package=".".join(path.parent.relative_to(source).parts)))
            if path.name == "__init__.py" and depth < len(parts):
                # A package gathers names from all its modules. Follow only the one that was asked for.
                asked = [(name, origin) for name, origin in imports if name == parts[depth]]
                imports = asked if asked or depth < len(modules) else imports
            waiting += [origin for _, origin in imports]
    return sorted(files)


def needed_by(requirements: Iterable[str]) -> set[str]:
    """The installed distributions that ``requirements`` bring, such as ``["masktut[plot]"]``."""
    found: set[tuple[str, str]] = set()
    waiting = list(map(Requirement, requirements))
    while waiting:
        need = waiting.pop()
        for name, extra in {(canonicalize_name(need.name), extra) for extra in ("", *need.extras)} - found:
            found.add((name, extra))
            needs = map(Requirement, metadata.requires(name) or [])
            waiting += [each for each in needs if not each.marker or each.marker.evaluate({"extra": extra})]
    return {name for name, _ in found}


def _imports(code: str, package: str) -> Iterator[tuple[str, str]]:
    """The name that each import binds, and the dotted path of what it imports."""
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import):
            yield from ((alias.asname or alias.name, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from ((alias.asname or alias.name, f"{module}.{alias.name}") for alias in node.names)


def _file_of(module: list[str], source: Path) -> Path | None:
    base = source.joinpath(*module)
    return next((path for path in (base / "__init__.py", base.with_suffix(".py")) if path.is_file()), None)


def _meaning(path: Path) -> str:
    """A file's contents, less the comments and layout of Python."""
    return ast.dump(ast.parse(path.read_bytes())) if path.suffix == ".py" else path.read_bytes().hex()


@cache
def _versions() -> list[str]:
    names = needed_by(["masktut[lessons,onnx,render]"])
    return [sys.version, *sorted(f"{name} {metadata.version(name)}" for name in names)]
