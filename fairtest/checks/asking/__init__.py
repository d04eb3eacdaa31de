"""Asking a prompted model: what the checks on scores and the checks on prompts share."""
