"""The peak memory of reading synthetic embeddings from CSV: `python -m benchmarks.table_memory`."""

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


def peak(program: str, folder: str) -> int:
    """The peak memory of a process of its own."""
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).absolute().parents[1])}
    with subprocess.Popen([sys.executable, "-c", program], cwd=folder, env=environment) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit("A step failed.")
    return usage.ru_maxrss


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        peak(SAVE_EMBEDDINGS, folder)
        text, binary = (peak(AUDIT_EMBEDDINGS.format(kind), folder) for kind in ("csv", "npy"))
    print(f"20,000 by 768 embeddings, peak memory, CSV against .npy: {text / binary:.2f}")
    if text > MOST_MEMORY * binary:
        raise SystemExit("The target was missed.")
