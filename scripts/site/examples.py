"""Turn each block of ``>>>`` lines into a script that runs alone, and hand it to the copy button.

The script is the block with no prompts or output, after the earlier lines of the page that it needs.
"""

import ast
import doctest
import symtable
import textwrap
from dataclasses import dataclass

from bs4 import BeautifulSoup

import masktut

# What a docstring's example takes from its own module.
_PRELUDE = f"""
>>> import gymnasium as gym
>>> import numpy as np
>>> import torch
>>> from masktut import {", ".join(masktut.__all__)}
>>> from masktut.taxi import action_mask
"""


@dataclass(frozen=True)
class Statement:
    example: doctest.Example
    node: ast.stmt
    reads: set[str]
    binds: set[str]

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @property
    def only_changes(self) -> bool:
        """Whether it is there for its effect on an object, as ``_ = env.reset()`` is."""
        return not self.example.want and self.binds <= {"_"}


def add_scripts(page: BeautifulSoup) -> None:
    shown = [block for block in page.select("div.highlight > pre") if block.text.startswith(">>> ")]
    for block, script in zip(shown, scripts([block.text for block in shown]), strict=True):
        block.insert_after(page.new_tag("pre", attrs={"class": "script", "hidden": ""}, string=f"{script}\n"))


def scripts(blocks: list[str]) -> list[str]:
    """A script for each of a page's blocks."""
    earlier, result = statements(_PRELUDE), []
    for block in map(statements, blocks):
        parts = [*needed(block, earlier), "\n".join(map(_as_code, block))]
        result.append("\n\n".join(filter(None, parts)).replace("\n\n\n", "\n\n"))
        earlier += block
    return result


def statements(block: str) -> list[Statement]:
    result = []
    for example in doctest.DocTestParser().get_examples(block):
        names = symtable.symtable(example.source, "<example>", "exec")
        binds = {each.get_name() for each in names.get_symbols() if each.is_assigned() or each.is_imported()}
        node, reads = ast.parse(example.source).body[0], _globals_read(names)
        if isinstance(node, ast.For):
            reads -= binds  # its own variables
        updates = (each.target for each in ast.walk(node) if isinstance(each, ast.AugAssign))
        reads |= {target.id for target in updates if isinstance(target, ast.Name)}
        result.append(Statement(example, node, reads, binds))
    return result


def needed(block: list[Statement], earlier: list[Statement]) -> tuple[str, str]:
    """The imports and the other earlier statements that ``block`` depends on, found by going backwards."""
    wanted: set[str] = set()
    for statement in reversed(block):
        wanted = wanted - statement.binds | statement.reads
    variables = {name for each in earlier if isinstance(each.node, ast.Assign) for name in each.binds}
    imports, others = [], []
    for statement in reversed(earlier):
        if statement.binds & wanted or (statement.only_changes and statement.reads & wanted & variables):
            if statement.is_import:
                imports.append(_import_only(statement, wanted))
            else:
                others.append(_as_code(statement))
            wanted = wanted - statement.binds | statement.reads
    return "\n".join(reversed(imports)), "\n".join(reversed(others))


def _globals_read(scope: symtable.SymbolTable) -> set[str]:
    here = {each.get_name() for each in scope.get_symbols() if each.is_global() and each.is_referenced()}
    return here.union(*map(_globals_read, scope.get_children()))


def _import_only(statement: Statement, wanted: set[str]) -> str:
    if not isinstance(node := statement.node, ast.ImportFrom):
        return ast.unparse(node)
    names = [alias for alias in node.names if (alias.asname or alias.name) in wanted]
    return ast.unparse(ast.ImportFrom(node.module, names, node.level))


def _as_code(statement: Statement) -> str:
    """A script has to print what the prompt shows by itself, and must not stop at an error on show."""
    # Pasted at a prompt, an indented part ends at a blank line, and only there.
    example, code = statement.example, "\n".join(filter(None, statement.example.source.splitlines()))
    if example.exc_msg:
        return f"try:\n{textwrap.indent(code, '    ')}\nexcept Exception as error:\n    print(repr(error))\n"
    if example.want and isinstance(statement.node, ast.Expr) and not code.startswith("print("):
        value = str(ast.get_source_segment(code, statement.node))
        return code.replace(value, f"print({value})", 1)
    return code + "\n" * hasattr(statement.node, "body")
