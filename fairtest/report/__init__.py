"""results.json, and everything that is rendered from it alone."""
