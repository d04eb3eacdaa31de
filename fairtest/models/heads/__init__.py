"""Classifiers trained on frozen features, as in Glocker et al. 2023, and their baselines."""
