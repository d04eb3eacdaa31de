"""Loads the fixtures."""
