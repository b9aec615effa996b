"""A digest of the code that can alter a step's results.

It covers the step's function and every definition in the library that this names, and so on from
those. Comments, docstrings, type hints, messages and formatting do not count, and nor does the
code that only schedules, stores or reports progress.
"""

import ast
import functools
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from smapflow.pipeline.layout import PACKAGE

_PLUMBING = ("errors", "progress", "pipeline", "files.storage", "files.checkpoint")
_CALLS = ""  # stands for what a module does as it is imported, which counts for all its names


@dataclass(frozen=True)
class _Module:
    definitions: dict[str, list[ast.stmt]]
    imports: dict[str, tuple[str, str]]  # a name here, and its module and name where it is from


@functools.cache
def code_digest(step: str) -> str:
    """`step` is a dotted name, such as smapflow.steps.search.annealing."""
    module, _, function = step.rpartition(".")
    reached, texts = [(module, function)], set()
    for module, name in reached:
        text, named = _definition(module, name)
        texts.add(text)
        reached += [each for each in named if each not in reached]
    if any(module.startswith("smapflow.report") for module, _ in reached):
        pages = (path for path in (PACKAGE / "report").rglob("*.*") if path.suffix != ".pyc")
        texts |= {path.read_text("utf-8") for path in pages}
    return hashlib.sha256("\n".join(sorted(texts)).encode()).hexdigest()[:16]


def _source(module: str) -> Path:
    return PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py")


@functools.cache
def _definition(module: str, name: str) -> tuple[str, list[tuple[str, str]]]:
    """The effective source of a name in a module, and the names that it uses."""
    if module.removeprefix("smapflow.").startswith(_PLUMBING) or not _source(module).is_file():
        return "", []
    parsed = _parsed(module)
    if name in parsed.imports:
        return "", [parsed.imports[name]]
    written = parsed.definitions.get(name, []) + parsed.definitions.get(_CALLS, [])
    statements, named = [_Effective().visit(statement) for statement in written], {}
    for node in (node for statement in statements for node in _outer_nodes(statement)):
        match node:
            case ast.Attribute(ast.Name(owner), member) if owner in parsed.imports:
                named[".".join(parsed.imports[owner]), member] = True
            case ast.Name(used) if used in parsed.definitions or used in parsed.imports:
                named[module, used] = True
    return "\n".join(map(ast.unparse, statements)), list(named)


def _outer_nodes(node: ast.AST, local: frozenset[str] = frozenset()) -> Iterator[ast.AST]:
    """Every node below, but for the names of a function's own arguments and variables."""
    if isinstance(node, ast.FunctionDef):
        arguments = (each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg))
        assigned = (_bound_by(each) for each in node.body if isinstance(each, ast.Assign))
        local = local.union(arguments, *assigned)
    for clause in getattr(node, "generators", ()):  # of a comprehension
        local = local.union(
            each.id for each in ast.walk(clause.target) if isinstance(each, ast.Name)
        )
    if not (isinstance(node, ast.Name) and node.id in local):
        yield node
    for child in ast.iter_child_nodes(node):
        yield from _outer_nodes(child, local)


@functools.cache
def _parsed(module: str) -> _Module:
    tree = ast.parse(_source(module).read_bytes())
    definitions: dict[str, list[ast.stmt]] = {}
    for statement in tree.body:
        for name in _bound_by(statement):
            definitions.setdefault(name, []).append(statement)
    imports = {
        alias.asname or alias.name: (node.module, alias.name)
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and node.module and node.module.startswith("smapflow")
        for alias in node.names
    }
    return _Module(definitions, imports)


def _bound_by(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return [statement.name]
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        return [_CALLS]
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]


class _Effective(ast.NodeTransformer):
    """Takes out what cannot change a result."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        match node.value:
            case ast.Constant() | ast.Call(ast.Attribute(ast.Name("log" | "progress"))):
                return None
        return node

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        return ast.Raise()

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        return None

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)
