"""Reads a test's source to learn whether an exception left part of the test unrun.

An inconclusive or waived verdict is falsy, so its `assert` ends the test even where the gate lets
it through, and so does a check that does not apply. That is safe only if no check was to follow.
"""

import ast
import inspect
import linecache
from collections.abc import Iterable
from dataclasses import dataclass
from traceback import walk_tb
from types import CodeType

import pytest

from fairtest.catalogue import CHECKS
from fairtest.result import Verdict

LOOPS = (ast.For, ast.While, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
SUBTESTS = ("test", "subTest")
UNSEEN = ("fairtest.", "unittest.")


@dataclass(frozen=True)
class _Place:
    """Where one function stood when the exception passed through it."""

    code: CodeType
    statement: ast.stmt
    following: list[ast.stmt]
    in_loop: bool


def failed_on_verdict(error: BaseException, verdicts: list[Verdict]) -> bool:
    """Whether `error` is from an `assert` of one of these verdicts and of nothing else."""
    if not isinstance(error, AssertionError):
        return False
    *_, (frame, line) = walk_tb(error.__traceback__)
    place = _place(frame.f_code, line)
    tested = {at for v in verdicts if v.status != "pass" for at in v._tested_at}
    lines = [tested_on for code, tested_on in tested if code is frame.f_code]
    if frame.f_code.co_name == "assertTrue":
        return bool(lines)
    if place is None or not isinstance(asserted := place.statement, ast.Assert):
        return False
    alone = isinstance(asserted.test, ast.Name | ast.Subscript) or _calls(asserted.test, ["within"])
    return alone and any(_spans(asserted, tested_on) for tested_on in lines)


def was_last_statement(error: BaseException, item: pytest.Item) -> bool:
    """Whether the test, and each helper down to the `assert`, had nothing left to do."""
    places = _places(error, item)
    return bool(places) and all(p and not p.following and not p.in_loop for p in places)


def left_checks_unrun(error: BaseException, item: pytest.Item) -> bool:
    """Whether more was to come than the use of the result that this check did not give."""
    for place in filter(None, _places(error, item)):
        statements = [place.statement, *place.following]
        nodes = [node for statement in statements for node in ast.walk(statement)]
        checks = sum(_calls(node, CHECKS) for node in nodes)
        if checks > 1 or (place.in_loop and (checks or any(_calls(n, ["within"]) for n in nodes))):
            return True
        if _does_other_work(place) and (checks or place.code is _code_of(item)):
            return True
    return False


def _does_other_work(place: _Place) -> bool:
    """Whether a later statement makes a call that owes nothing to this statement's value."""
    derived = _names(place.statement, ast.Store)
    for statement in place.following:
        if derived & _names(statement, ast.Load):
            derived |= _names(statement, ast.Store)
        elif any(isinstance(node, ast.Call) for node in ast.walk(statement)):
            return True
    return False


def _code_of(item: pytest.Item) -> CodeType | None:
    return getattr(inspect.unwrap(getattr(item, "function", print)), "__code__", None)


def _places(error: BaseException, item: pytest.Item) -> list[_Place | None]:
    """From the test down, in the user's own code. None where the source cannot be read."""
    places: list[_Place | None] = []
    for frame, line in walk_tb(error.__traceback__):
        if places and frame.f_globals.get("__name__", "").startswith(UNSEEN):
            break
        if places or frame.f_code is _code_of(item):
            places.append(_place(frame.f_code, line))
    return places


def _place(code: CodeType, line: int) -> _Place | None:
    try:
        node: ast.AST = ast.parse("".join(linecache.getlines(code.co_filename)))
    except SyntaxError:
        return None
    statement: ast.stmt | None = None
    following: list[ast.stmt] = []
    in_loop = False
    while child := next((c for c in ast.iter_child_nodes(node) if _holds(c, line)), None):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) or _is_subtest(node):
            following, in_loop = [], False
        in_loop |= isinstance(child, LOOPS)
        if isinstance(child, ast.stmt):
            block = next(v for _, v in ast.iter_fields(node) if isinstance(v, list) and child in v)
            rest = block[block.index(child) + 1 :]
            rest += node.orelse if isinstance(node, ast.Try) and block is node.body else []
            statement, following = child, rest + following
        node = child
    return _Place(code, statement, following, in_loop) if statement else None


def _is_subtest(node: ast.AST) -> bool:
    """A block whose exception ends that block alone."""
    return isinstance(node, ast.With) and any(_calls(i.context_expr, SUBTESTS) for i in node.items)


def _holds(node: ast.AST, line: int) -> bool:
    return any(_spans(part, line) for part in ast.walk(node))


def _spans(node: ast.AST, line: int) -> bool:
    return bool(getattr(node, "lineno", line + 1) <= line <= getattr(node, "end_lineno", 0))


def _calls(node: ast.AST, names: Iterable[str]) -> bool:
    if not isinstance(node, ast.Call):
        return False
    return getattr(node.func, "attr", getattr(node.func, "id", "")) in names


def _names(statement: ast.stmt, use: type[ast.expr_context]) -> set[str]:
    return {n.id for n in ast.walk(statement) if isinstance(n, ast.Name) and isinstance(n.ctx, use)}
