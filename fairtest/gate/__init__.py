"""The decision: what blocks a release, and why."""
