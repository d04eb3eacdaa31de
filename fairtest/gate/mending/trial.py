"""The whole gate, run on a config's text without touching the user's config or report."""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from fairtest.core.errors import InputError
from fairtest.gate.loading import RESULTS, read_results
from fairtest.gate.results import Results

MOST_LINES_QUOTED = 12


def run_gate(config: Path, pytest_arguments: Sequence[str]) -> tuple[Results, bool]:
    """The results, and whether the gate accepts them."""
    environment = {key: text for key, text in os.environ.items() if key != "GITHUB_STEP_SUMMARY"}
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "pytest", "-q", *pytest_arguments]
        command += [f"--fairtest-config={config}", f"--fairtest-report={folder}"]
        done = subprocess.run(command, capture_output=True, env=environment, check=False)
        if done.returncode not in (0, 1) or not Path(folder, RESULTS).exists():
            said = (done.stdout + done.stderr).decode(errors="replace").strip().splitlines()
            raise InputError("\n".join(["The audit did not run:", *said[-MOST_LINES_QUOTED:]]))
        results = read_results(folder)
    if any(run.narrowed or run.shard or run.may_be_partial for run in results.runs):
        raise InputError(
            "`fairtest mend` needs the whole gate, and this run was narrowed. Leave out -k, "
            "--fairtest-shard and --fairtest-partial, and name the whole folder of suites."
        )
    return results, done.returncode == 0 and results.gate == "passed"


@contextmanager
def trial_config(config: Path, text: str, files: Mapping[str, str]) -> Iterator[Path]:
    """Beside the real one, since its paths are relative. What is written here is removed."""
    trial = config.with_name(f".fairtest-mend-{uuid4().hex[:8]}.toml")
    with ExitStack() as cleanup:
        for path in write_new(config.parent, {**files, trial.name: text}):
            cleanup.callback(path.unlink, missing_ok=True)
        yield trial


def write_new(folder: Path, files: Mapping[str, str]) -> Iterator[Path]:
    """Yields each file that it makes. It replaces none."""
    for name, text in files.items():
        path = folder / name
        if not path.exists():
            path.write_bytes(text.encode())
            yield path
        elif path.read_bytes() != text.encode():
            raise InputError(f"{path} exists with other content. Move it away, and try again.")
