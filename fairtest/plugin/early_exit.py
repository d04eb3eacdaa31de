"""Reads a test's source to learn whether an exception left part of the test unrun.

An inconclusive or waived verdict is falsy, so its `assert` ends the test even where the gate lets
it through. That is safe only if nothing came after it.
"""

import ast
import inspect
import linecache
from collections.abc import Iterator
from traceback import walk_tb
from types import CodeType

import pytest

from fairtest.result import Verdict

Function = ast.FunctionDef | ast.AsyncFunctionDef
LOOPS = (ast.For, ast.While, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def failed_on_verdict(error: BaseException, verdicts: list[Verdict]) -> bool:
    """Whether `error` is from an `assert` of one of these verdicts and of nothing else."""
    if not isinstance(error, AssertionError):
        return False
    code, line = _frames(error)[-1]
    for node in _nodes_around(code, line):
        if isinstance(node, ast.Assert):
            alone = isinstance(node.test, ast.Name | ast.Subscript) or _is_within(node.test)
            return alone and any(
                tested_in is code and _spans(node, tested_on)
                for verdict in verdicts
                if verdict.status != "pass"
                for tested_in, tested_on in verdict._tested_at
            )
    return False


def was_last_statement(error: BaseException, item: pytest.Item) -> bool:
    """Whether the test, and each helper down to the `assert`, had nothing left to do."""
    frames = _frames_from_test(error, item)
    functions = [(_function_around(code, line), line) for code, line in frames]
    return bool(frames) and all(f and _ends(f.body, line) for f, line in functions)


def left_checks_unrun(error: BaseException, item: pytest.Item, verdicts: int) -> bool:
    """Whether the test holds more verdicts than those given and the one that does not apply."""
    for code, line in _frames_from_test(error, item):
        function = _function_around(code, line)
        judged = sum(map(_is_within, ast.walk(function))) if function else 0
        in_loop = any(isinstance(node, LOOPS) for node in _nodes_around(code, line))
        if judged > verdicts + 1 or (judged and in_loop):
            return True
    return False


def _frames(error: BaseException) -> list[tuple[CodeType, int]]:
    return [(frame.f_code, line) for frame, line in walk_tb(error.__traceback__)]


def _frames_from_test(error: BaseException, item: pytest.Item) -> list[tuple[CodeType, int]]:
    test = getattr(inspect.unwrap(getattr(item, "function", print)), "__code__", None)
    frames = _frames(error)
    return next((frames[i:] for i, (code, _) in enumerate(frames) if code is test), [])


def _nodes_around(code: CodeType, line: int) -> Iterator[ast.AST]:
    """The nodes that span a line, outermost first."""
    try:
        tree = ast.parse("".join(linecache.getlines(code.co_filename)))
    except SyntaxError:
        return
    yield from (node for node in ast.walk(tree) if _spans(node, line))


def _function_around(code: CodeType, line: int) -> Function | None:
    functions = [node for node in _nodes_around(code, line) if isinstance(node, Function)]
    return functions[-1] if functions else None


def _ends(body: list[ast.stmt], line: int) -> bool:
    if not body or not _spans(last := body[-1], line):
        return False
    if isinstance(last, ast.If):
        return _ends(last.body, line) or _ends(last.orelse, line)
    if isinstance(last, ast.With):
        return _ends(last.body, line)
    return isinstance(last, ast.Assert | ast.Expr | ast.Return)


def _spans(node: ast.AST, line: int) -> bool:
    return bool(getattr(node, "lineno", line + 1) <= line <= getattr(node, "end_lineno", 0))


def _is_within(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "within"
