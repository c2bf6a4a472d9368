"""Bundles, and running their networks."""
