"""Whether an exception left part of a test unrun.

A verdict that the gate lets through is still falsy, so its `assert` ends the test, and so does a
check that does not apply. The plan shows what the config asked for; what else a test of the
user's own would have judged, only its source can tell.
"""

import ast
import builtins
import inspect
import linecache
from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from textwrap import dedent
from traceback import walk_tb
from types import FrameType

import pytest

from fairtest.core.check import CHECKS
from fairtest.core.errors import NotApplicableError
from fairtest.core.result import Verdict

LOOPS = (ast.For, ast.While, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
JUDGEMENTS = ("within", "record")
ANY_METRIC = ("gap", "decline", "outputs")
UNSEEN = ("fairtest.", "unittest.")


@dataclass(frozen=True)
class _Place:
    """Where one function stood when the exception passed through it."""

    statement: ast.stmt
    following: list[ast.stmt]
    in_loop: bool


def failed_on_verdict(error: BaseException) -> bool:
    """Whether `error` is from an `assert` of a verdict and of nothing else."""
    if not isinstance(error, AssertionError):
        return False
    *_, (frame, line) = walk_tb(error.__traceback__)
    if frame.f_code.co_name == "assertTrue":
        return isinstance(frame.f_locals.get("expr"), Verdict)
    place = _place(frame, line)
    if place is None or not isinstance(place.statement, ast.Assert):
        return False
    asserted = place.statement.test
    if any(isinstance(node, ast.Call) for node in ast.walk(asserted)):
        return _calls(asserted, ["within"])
    if not isinstance(asserted, ast.Name | ast.Subscript | ast.Attribute):
        return False
    code = compile(ast.Expression(asserted), "<assert>", "eval")
    return isinstance(eval(code, frame.f_globals, frame.f_locals), Verdict)


def was_last_statement(error: BaseException, item: pytest.Item) -> bool:
    """Whether the test, and each helper down to the `assert`, had nothing left to do."""
    places = _places(error, item)
    return bool(places) and all(p and not p.following and not p.in_loop for p in places)


def left_checks_unrun(error: NotApplicableError, item: pytest.Item) -> bool:
    """Whether more was to come than the use of the result that this check did not give."""
    places = _places(error, item)
    if not places and error.check:  # in a fixture, so that none of the test ran
        return _judgements_in(item) > 1
    for depth, place in enumerate(places):
        if place is None:
            continue
        nodes = [n for part in (place.statement, *place.following) for n in ast.walk(part)]
        checks = sum(_calls(node, CHECKS) for node in nodes)
        # Below the test, a function that names no check and judges nothing is a check's own body.
        if depth and not checks and not any(_calls(node, JUDGEMENTS) for node in nodes):
            continue
        if place.in_loop or checks > 1 or _separate_calls(place) > 1:
            return True
    return False


def _judgements_in(item: pytest.Item) -> int:
    with suppress(OSError, TypeError, SyntaxError):
        test = ast.parse(dedent(inspect.getsource(getattr(item, "function", print))))
        return sum(_calls(node, JUDGEMENTS) for node in ast.walk(test))
    return 0


def _separate_calls(place: _Place) -> int:
    """How many calls and asserts, from the one that raised on, owe nothing to its value."""
    calls = len(list(_calls_without(set(), place.statement)))
    derived = _names(place.statement, ast.Store)
    for statement in place.following:
        calls += len(list(_calls_without(derived, statement)))
        if derived & _names(statement, ast.Load):
            derived |= _names(statement, ast.Store)
        elif isinstance(statement, ast.Assert):
            calls += 1
    return calls


def _calls_without(derived: set[str], node: ast.AST) -> Iterator[ast.Call]:
    """The outermost calls that use none of these names. `check().within()` counts as one."""
    if isinstance(node, ast.Call) and getattr(node.func, "id", "") not in vars(builtins):
        chained = isinstance(node.func, ast.Attribute) and isinstance(node.func.value, ast.Call)
        if chained or (derived & _names(node, ast.Load) and _calls(node, JUDGEMENTS)):
            yield from _calls_without(derived, node.func)
            return
        inner = [each for part in (*node.args, *node.keywords) for each in ast.walk(part)]
        is_given_a_result = any(_calls(each, (*CHECKS, *ANY_METRIC)) for each in inner)
        if not (is_given_a_result or derived & _names(node, ast.Load)):
            yield node
            return
    for child in ast.iter_child_nodes(node):
        yield from _calls_without(derived, child)


def _places(error: BaseException, item: pytest.Item) -> list[_Place | None]:
    """From the test down, in the user's own code. None where the source cannot be read."""
    test = getattr(inspect.unwrap(getattr(item, "function", print)), "__code__", None)
    places: list[_Place | None] = []
    for frame, line in walk_tb(error.__traceback__):
        if places and frame.f_globals.get("__name__", "").startswith(UNSEEN):
            break
        if places or frame.f_code is test:
            places.append(_place(frame, line))
    return places


def _place(frame: FrameType, line: int) -> _Place | None:
    return _place_in("".join(linecache.getlines(frame.f_code.co_filename)), line)


@lru_cache(maxsize=64)
def _place_in(source: str, line: int) -> _Place | None:
    try:
        node: ast.AST = ast.parse(source)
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
    if statement is None:
        return None
    in_loop |= any(_calls(part, ["map"]) for part in ast.walk(statement))
    return _Place(statement, following, in_loop)


def _is_subtest(node: ast.AST) -> bool:
    """A block whose exception ends that block alone."""
    items = node.items if isinstance(node, ast.With) else []
    return any(_calls(item.context_expr, ["test", "subTest"]) for item in items)


def _holds(node: ast.AST, line: int) -> bool:
    return any(
        getattr(part, "lineno", line + 1) <= line <= getattr(part, "end_lineno", 0)
        for part in ast.walk(node)
    )


def _calls(node: ast.AST, names: Container[str]) -> bool:
    if not isinstance(node, ast.Call):
        return False
    return getattr(node.func, "attr", getattr(node.func, "id", "")) in names


def _names(node: ast.AST, use: type[ast.expr_context]) -> set[str]:
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, use)}
