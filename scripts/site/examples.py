"""Turn each block of ``>>>`` lines into a script that runs alone, and hand it to the copy button.

The script is the block with no prompts or output, after the earlier lines of the page that it needs.
"""

import ast
import dis
import doctest
import textwrap
from dataclasses import dataclass
from types import CodeType

from bs4 import BeautifulSoup

import masktut

# A docstring's example uses these names without importing them, so every page is taken to start with this.
_ASSUMED_IMPORTS = f"""
>>> import gymnasium as gym
>>> import numpy as np
>>> import torch
>>> from masktut import {", ".join(masktut.__all__)}
>>> from masktut.taxi import action_mask
"""


@dataclass(frozen=True)
class Statement:
    """What follows one ``>>>``, with the names that it reads and those that it defines."""

    example: doctest.Example
    node: ast.stmt
    reads: set[str]
    defines: set[str]

    @property
    def is_side_effect(self) -> bool:
        """Whether it is there only to change an object, as ``_ = env.reset()`` is."""
        return not self.example.want and self.defines <= {"_"}


def add_scripts(page: BeautifulSoup) -> None:
    """Put a hidden script after each block, where the copy button looks for it."""
    shown = [block for block in page.select("div.highlight > pre") if block.text.startswith(">>> ")]
    for block, script in zip(shown, scripts([block.text for block in shown]), strict=True):
        block.insert_after(page.new_tag("pre", attrs={"class": "script", "hidden": ""}, string=f"{script}\n"))


def scripts(blocks: list[str]) -> list[str]:
    """A script for each of a page's blocks."""
    earlier, result = statements(_ASSUMED_IMPORTS), []
    for block in map(statements, blocks):
        parts = [*needed(block, earlier), "\n".join(map(_as_code, block))]
        result.append("\n\n".join(part for part in parts if part))
        earlier += block
    return result


def statements(block: str) -> list[Statement]:
    return [
        Statement(example, ast.parse(example.source).body[0], *_names(compile(example.source, "", "exec")))
        for example in doctest.DocTestParser().get_examples(block)
    ]


def needed(block: list[Statement], earlier: list[Statement]) -> tuple[str, str]:
    """The imports and the other earlier statements that ``block`` depends on, found by going backwards."""
    missing: set[str] = set()  # names that the script reads, and does not yet define
    for statement in reversed(block):
        missing = (missing - statement.defines) | statement.reads
    # A side effect is taken to change the variables that it mentions, but no module, class or function.
    variables = {name for each in earlier if isinstance(each.node, ast.Assign) for name in each.defines}
    imports, others = [], []
    for statement in reversed(earlier):
        changes = statement.reads & variables if statement.is_side_effect else set()
        if missing & (statement.defines | changes):
            if isinstance(statement.node, ast.Import | ast.ImportFrom):
                imports.append(_import_only(missing, statement.node))
            else:
                others.append(_as_code(statement))
            missing = (missing - statement.defines) | statement.reads
    return "\n".join(reversed(imports)), "\n".join(reversed(others)).rstrip()


def _names(code: CodeType) -> tuple[set[str], set[str]]:
    """The global names that ``code`` reads before it defines them, and the names that it defines."""
    reads: set[str] = set()
    defines: set[str] = set()
    for instruction in dis.get_instructions(code):
        if instruction.opname == "STORE_NAME":
            defines.add(instruction.argval)
        elif instruction.opname in ("LOAD_NAME", "LOAD_GLOBAL") and instruction.argval not in defines:
            reads.add(instruction.argval)
        elif isinstance(instruction.argval, CodeType):  # the body of a function or a class
            reads |= _names(instruction.argval)[0]
    return reads, defines


def _import_only(names: set[str], node: ast.Import | ast.ImportFrom) -> str:
    """The import statement, with ``from a import b, c`` cut down to those of ``names``."""
    if isinstance(node, ast.Import):
        return ast.unparse(node)
    kept = [alias for alias in node.names if (alias.asname or alias.name) in names]
    return ast.unparse(ast.ImportFrom(node.module, kept, node.level))


def _as_code(statement: Statement) -> str:
    """The statement for a script, which must print the value on show, and go on after an error on show."""
    example = statement.example
    # Python's prompt ends an indented part at a blank line. So leave none inside it, and put one after it.
    code = "\n".join(line for line in example.source.splitlines() if line)
    if example.exc_msg:
        return f"try:\n{textwrap.indent(code, '    ')}\nexcept Exception as error:\n    print(repr(error))\n"
    if example.want and isinstance(statement.node, ast.Expr) and not code.startswith("print("):
        value = str(ast.get_source_segment(code, statement.node))  # without a comment that follows it
        return code.replace(value, f"print({value})", 1)
    return f"{code}\n" if hasattr(statement.node, "body") else code
