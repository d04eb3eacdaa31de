"""Tests models for demographic bias. The names in __init__.pyi are public; all else is private."""

import lazy_loader

# Loaded on first use: pytest imports this package in every run of its environment.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
