"""Synthetic veins, for training, tests, the demo and the pictures in the docs."""
