"""A hosted audit at a concurrency of 8 against one request at a time, as a ratio in one run.

The three few-shot checks at the paper's sizes, through each SDK, against a loopback server that
takes 0.5 s a request. Times are wall-clock seconds; the server runs in the same process.
"""

import os
import time
from contextlib import suppress
from tempfile import TemporaryDirectory

import fairtest
from benchmarks.simulation import print_table
from fairtest.config import make_config
from fairtest.core import recording
from fairtest.core.errors import PlannedError
from fairtest.core.model_info import Usage
from fairtest.data import Dataset
from fairtest.models.base import Run
from fairtest.models.families import named_model
from tests.models.hosted.planted import dermatologist
from tests.models.hosted.protocols import PROTOCOLS
from tests.models.hosted.server import KEY, Server

LATENCY = 0.5
CHECKS = (
    fairtest.majority_label_sensitivity,
    fairtest.group_base_rate_sensitivity,
    fairtest.icl_bias_slope,
)


def audit(server: Server, cohort: Dataset, concurrency: int, *, plan: bool = False) -> float:
    """Seconds for the checks, from an empty cache."""
    entry = {"model": server.protocol.model, "base_url": server.url, "api_key_env": "LOOPBACK_KEY"}
    config = make_config({"models": {"model": entry}, "hosted": {"concurrency": concurrency}})
    server.requests.clear()
    with TemporaryDirectory() as cache:
        os.environ.update(FAIRTEST_CACHE=cache, LOOPBACK_KEY=KEY)
        start = time.perf_counter()
        model = named_model("model", config, Run(plan=plan))
        for check in CHECKS:
            with suppress(PlannedError):
                check(model, cohort, label="irregular", by="tone", design="paper")
        return time.perf_counter() - start


def planned_requests(server: Server, cohort: Dataset) -> int:
    with recording.listen() as events:
        audit(server, cohort, 8, plan=True)
    return sum(event.requests for event in events if isinstance(event, Usage))


def main() -> None:
    cohort, rows = fairtest.load_dataset("demo:cohort"), []
    for name in ("openai", "anthropic", "gemini"):
        server = Server(PROTOCOLS[name], dermatologist(0.6))
        audit(server, cohort, 8)  # imports the SDK, and lets the server learn the pictures
        planned, server.latency = planned_requests(server, cohort), LATENCY
        serial, parallel = audit(server, cohort, 1), audit(server, cohort, 8)
        times = [f"{serial:.1f} s", f"{parallel:.1f} s", f"{serial / parallel:.1f}"]
        rows.append([name, str(planned), str(len(server.requests)), *times])
        server.close()
    print_table(["SDK", "Planned", "Sent", "One at a time", "Eight at a time", "Ratio"], rows)


if __name__ == "__main__":
    main()
