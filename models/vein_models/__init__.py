"""Networks, losses and training."""
