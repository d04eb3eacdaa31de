"""Writes synthetic pictures of a spot on light or dark skin, and their manifest."""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

PATIENTS, SIDE = 2400, 12
random = np.random.default_rng(0)
tones = random.choice(["light", "dark"], PATIENTS)
files = [f"images/{number}.png" for number in range(PATIENTS)]
y, x = np.mgrid[:SIDE, :SIDE] - (SIDE - 1) / 2

Path("images").mkdir()
for tone, file in zip(tones, files, strict=True):
    # The spot's place and size do not depend on the skin.
    distance = np.hypot(x - random.normal(0, 1.0), y - random.normal(0, 0.6))
    spot = np.exp(-((distance / random.uniform(2, 4)) ** 2))
    skin = random.normal(190 if tone == "light" else 120, 15)
    Image.fromarray((skin * (1 - 0.7 * spot)).round().clip(0, 255).astype(np.uint8)).save(file)

manifest = pd.DataFrame({"patient_id": range(PATIENTS), "image": files, "tone": tones})
manifest.to_csv("manifest.csv", index=False)
