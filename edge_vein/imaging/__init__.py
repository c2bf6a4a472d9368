"""From a frame to a flat, checked region of tissue."""
