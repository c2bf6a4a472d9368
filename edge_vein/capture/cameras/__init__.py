"""Real cameras: one source for each kind of driver, and the wrapper that keeps any of them open."""
