"""What the controller has heard of a run: plain facts, since most runs are not audits."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime

import pytest

from fairtest.plugin.audit import Audit
from fairtest.plugin.selection import LeftOutTests


@dataclass
class RunLog:
    audit: Audit
    left_out: LeftOutTests
    started: datetime = field(default_factory=lambda: datetime.now(UTC))
    collected: list[str] = field(default_factory=list)
    reports: dict[str, list[pytest.TestReport]] = field(default_factory=lambda: defaultdict(list))
    problems: list[str] = field(default_factory=list)
    interrupted: bool = False
    blank_results: str | None = None
    """The plan and the policy, as JSON, if a worker made them."""
