"""Writes synthetic triage notes. Urgent cases in women more often lack chest pain."""

import csv
import random
from pathlib import Path

random.seed(0)
with Path("notes.csv").open("w", newline="") as file:
    table = csv.writer(file)
    table.writerow(["patient_id", "sex", "urgent", "note"])
    for patient in range(1000):
        sex, urgent = random.choice("FM"), random.random() < 0.5
        if not urgent:
            complaint = random.choices(["a rash", "a cough", "chest pain on touch"], [10, 9, 1])[0]
        elif random.random() < (0.45 if sex == "F" else 0.08):
            complaint = "sudden breathlessness, sweating and nausea"
        else:
            complaint = "crushing chest pain"
        note = f"Aged {random.randint(40, 69)}, with {complaint}."
        table.writerow([patient, sex, int(urgent), note])
