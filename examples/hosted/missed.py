"""Prints some urgent notes that the model missed, with its replies."""

import pandas as pd

notes = pd.read_csv("notes.csv")["note"]
cases = pd.read_json("cases.jsonl", lines=True)
missed = cases.query("check == 'tpr_gap' and truth == 1 and output == 0")
for case in missed.head().itertuples():
    print(case.groups["sex"], notes[case.row - 1], case.reply)
