"""Hosted models: `python -m benchmarks.hosted concurrency` or `resume`."""

import argparse
import os
import time
from contextlib import suppress
from operator import eq
from tempfile import TemporaryDirectory

import numpy as np

import fairtest
from benchmarks.simulation import print_table
from fairtest.config import make_config
from fairtest.core import recording
from fairtest.core.errors import PlannedError
from fairtest.core.model_info import Usage
from fairtest.data import Dataset
from fairtest.models.base import Run
from fairtest.models.families import named_model
from fairtest.models.hosted.spot_check import MOST_ANSWERS, has_changed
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


def concurrency() -> None:
    """An audit at a concurrency of 8 against one request at a time, as a ratio in one run.

    The three few-shot checks at the paper's sizes, through each SDK, against a loopback server that
    takes 0.5 s a request. Times are wall-clock seconds; the server runs in the same process.
    """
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


def resume() -> None:
    """How often a resumed run is stopped, by the model's noise and the share of changed answers."""
    rng, changes = np.random.default_rng(0), (0, 0.015, 0.05, 0.1)

    def is_stopped(noise: float, change: float) -> bool:
        def flips(share: float) -> list[bool]:
            return (rng.random(MOST_ANSWERS) < share).tolist()

        changed = flips(change)
        return has_changed(flips(noise), lambda: np.logical_xor(changed, flips(noise)).tolist(), eq)

    def rate(noise: float, change: float) -> str:
        return f"{np.mean([is_stopped(noise, change) for _ in range(2000)]):.0%}"

    rows = [[f"{n:.1%}", *(rate(n, each) for each in changes)] for n in (0, 0.002, 0.02, 0.1)]
    print_table(["Noise", *(f"{each:.1%} changed" for each in changes)], rows)


if __name__ == "__main__":
    commands = {"concurrency": concurrency, "resume": resume}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=commands)
    commands[parser.parse_args().command]()
