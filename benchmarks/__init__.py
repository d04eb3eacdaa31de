"""Error rates and speed. Run each module with `python -m benchmarks.NAME`."""
