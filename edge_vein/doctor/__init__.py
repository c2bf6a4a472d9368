"""What `edge-vein doctor` checks. A check returns what it found, or raises an error with the remedy."""
