"""The types that every other package shares: checks, metrics, results and errors."""
