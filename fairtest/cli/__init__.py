"""The `fairtest` command."""
