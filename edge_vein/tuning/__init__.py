"""What someone who builds a sensor needs to know of its frames, and what to turn."""
