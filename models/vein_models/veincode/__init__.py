"""The default method: a grid of bit cells, learnt from pairs of views."""
