"""`pytest suites/` on a million rows, against the same run of release 1a8be50.

One group is served worse, so that the run explains a fail as well. It needs a git clone, on Unix.
"""

import io
import os
import shutil
import subprocess
import sys
import tarfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parent.parent
RELEASE, ROWS = "1a8be50", 1_000_000
CONFIG = """
[dataset]
table = "../predictions.csv"
groups = ["race", "sex"]
{patient}
[labels.disease]
[models.candidate]
scores = "score"
"""


def write(path: Path, with_patients: bool) -> None:
    """In a process of its own, since a child's peak memory starts at its parent's."""
    from benchmarks.cohorts import long_tail, one_row, study_sized_table

    table = study_sized_table(ROWS, long_tail if with_patients else one_row)
    table["score"] -= 0.6 * table["disease"] * (table["race"] == "Black")
    table.drop(columns=[] if with_patients else "patient").to_csv(path, index=False)


def audit(project: Path, with_patients: bool) -> tuple[float, float]:
    """CPU seconds and peak megabytes."""
    patient = 'patient = "patient"' if with_patients else ""
    (project / "fairtest.toml").write_text(CONFIG.format(patient=patient))
    command = [sys.executable, "-m", "pytest", "suites", "-q"]
    with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE, text=True) as run:
        said = run.stdout.read()
        usage = os.wait4(run.pid, 0)[2]
    if "2 failed, 4 passed" not in said:
        raise SystemExit(said)
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return usage.ru_utime + usage.ru_stime, megabytes


def main() -> None:
    print("| Rows a patient | Seconds | Released | Ratio | Peak MB | Released | Ratio |")
    print("|---" * 7 + "|")
    missed = False
    with TemporaryDirectory() as folder:
        # `python -m` imports the package that lies in the project's folder.
        now, released = Path(folder, "now"), Path(folder, "released")
        parts = ["fairtest", "suites", "fixtures"]
        archive = ["git", "archive", RELEASE, *parts, "conftest.py"]
        with tarfile.open(fileobj=io.BytesIO(subprocess.check_output(archive, cwd=ROOT))) as files:
            files.extractall(released, filter="data")
        for part in parts:
            shutil.copytree(ROOT / part, now / part, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(ROOT / "conftest.py", now)
        for with_patients in (True, False):
            with ProcessPoolExecutor(1) as apart:
                apart.submit(write, Path(folder, "predictions.csv"), with_patients).result()
            pairs = [*zip(audit(now, with_patients), audit(released, with_patients), strict=True)]
            cells = [f"{ours:.0f} | {theirs:.0f} | {ours / theirs:.2f}" for ours, theirs in pairs]
            print(f"| {3 if with_patients else 1} | {' | '.join(cells)} |", flush=True)
            missed |= any(ours > theirs for ours, theirs in pairs)
    if missed:
        raise SystemExit("Slower or larger than the release.")


if __name__ == "__main__":
    main()
