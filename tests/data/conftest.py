import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def predictions():
    """A small synthetic table with the values that readers get wrong."""
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "patient_id": [f"{7 + row // 2:05d}" for row in range(24)],
            "scan": [f"s{row}" for row in range(24)],
            "sex": ["Female", "Female", "Male", "Male"] * 6,
            "race": ["Métis", "NA", "Black, non-Hispanic", "None"] * 6,
            "age": rng.integers(20, 90, 24),
            "effusion": [0, 0, 1] * 8,
            "score": rng.normal(size=24).round(4),
        }
    )


@pytest.fixture
def saved(tmp_path):
    """Writes a frame, text or bytes to a file, and gives its path."""

    def save(content, name="table.csv"):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False)
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
