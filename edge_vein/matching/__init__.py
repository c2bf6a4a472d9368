"""From descriptors to a calibrated decision."""
