"""The edge-vein command."""
