"""`fairtest mend`: changes to a model's keys that may turn a blocked gate green."""
