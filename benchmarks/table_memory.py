"""What reading costs: `python -m benchmarks.table_memory [CHECKOUT]`.

The data is synthetic. Each peak of memory is that of a process of its own. With the folder of
another checkout, a table of a million rows is also read by both.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

MOST_MEMORY = 1.5
SAVE_EMBEDDINGS = """
import numpy as np, pandas as pd, pyarrow as pa, pyarrow.csv
rng = np.random.default_rng(0)
matrix = rng.standard_normal((20_000, 768), np.float32)
pd.DataFrame({"sex": rng.choice(["F", "M"], len(matrix))}).to_csv("rows.csv", index=False)
np.save("embeddings.npy", matrix)
columns = pa.table({f"emb_{place}": values for place, values in enumerate(matrix.T)})
pyarrow.csv.write_csv(columns, "embeddings.csv")
"""
AUDIT_EMBEDDINGS = """
import fairtest
dataset = fairtest.load_dataset("rows.csv")
model = fairtest.load_model(embeddings="embeddings.{}")
fairtest.embedding_shift(model, dataset, by="sex", tsne=False).within(0.10)
"""
SAVE_TABLE = """
import numpy as np, pyarrow as pa, pyarrow.csv
rng, rows = np.random.default_rng(0), 1_000_000
table = {
    "patient": np.char.add("P", rng.integers(0, rows // 3, rows).astype(str)),
    "sex": rng.choice(["F", "M"], rows),
    "age": rng.integers(18, 90, rows),
    "effusion": rng.integers(0, 2, rows),
    "score": rng.random(rows).round(8),
}
pyarrow.csv.write_csv(pa.table(table), "table.csv", pyarrow.csv.WriteOptions(quoting_style="none"))
"""
READ_TABLE = """
import fairtest
from fairtest.data import read_scores
keys = {"patient": "patient", "groups": ["sex", "age"], "bands": {"age": [40, 60]}}
read_scores(fairtest.load_dataset("table.csv", labels=["effusion"], **keys), "score")
"""


def cost(
    program: str, folder: str, checkout: Path = Path(__file__).parents[1]
) -> tuple[float, int]:
    """CPU seconds and peak memory. A child starts from this process's peak."""
    environment = os.environ | {"PYTHONPATH": str(checkout.absolute())}
    with subprocess.Popen([sys.executable, "-c", program], cwd=folder, env=environment) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit("A step failed.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        cost(SAVE_EMBEDDINGS, folder)
        text, binary = (cost(AUDIT_EMBEDDINGS.format(kind), folder)[1] for kind in ("csv", "npy"))
        print(f"20,000 by 768 embeddings, peak memory, CSV against .npy: {text / binary:.2f}")
        for other in sys.argv[1:]:
            cost(SAVE_TABLE, folder)
            runs = [(cost(READ_TABLE, folder), cost(READ_TABLE, folder, Path(other))) for _ in "ab"]
            (seconds, peak), (other_seconds, other_peak) = map(min, zip(*runs, strict=True))
            print(
                f"A million rows, against {other}: {seconds / other_seconds:.2f} times the CPU "
                f"time, {peak / other_peak:.2f} times the peak memory"
            )
    if text > MOST_MEMORY * binary:
        raise SystemExit("The target was missed.")
