"""Moved to checks.asking."""

from fairtest.checks.asking.row_answers import RowAnswers, judge_answers, row_answers

__all__ = ["RowAnswers", "judge_answers", "row_answers"]
