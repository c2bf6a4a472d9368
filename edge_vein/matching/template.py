"""Templates of either kind, behind one way to compare them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edge_vein.matching import grid, vector

Template = grid.Grid | vector.Vector
_KINDS = {grid.Grid: grid, vector.Vector: vector}


class Stack:
    """Templates of one kind, laid out for matching."""

    def __init__(self, templates: Sequence[Template]) -> None:
        self.laid_out = _KINDS[type(templates[0])].Stack(templates)


def sketches(templates: Sequence[Template]) -> np.ndarray:
    """The little of each template that `Probe.likeness` reads."""
    return _KINDS[type(templates[0])].sketches(templates)


class Probe:
    """A template prepared for comparison with many."""

    def __init__(self, template: Template) -> None:
        self._prepared = _KINDS[type(template)].Probe(template)

    def strengths(self, stack: Stack) -> np.ndarray:
        return self._prepared.strengths(stack.laid_out)

    def likeness(self, sketches: np.ndarray) -> np.ndarray:
        """A quick guess at the order of the strengths."""
        return self._prepared.likeness(sketches)

    def close_likeness(self, sketches: np.ndarray) -> np.ndarray:
        """A slower and better guess, where there is one."""
        prepared = self._prepared
        return (
            prepared.close_likeness(sketches) if isinstance(prepared, grid.Probe) else self.likeness(sketches)
        )


def as_enrolled(template: Template) -> Template:
    """Without what only a probe has."""
    return replace(template, credit=1) if isinstance(template, grid.Grid) else vector.Vector(template.cells)


def load_loops(template: Template) -> None:
    """Compiles the matcher, or reads it from the cache, so that the first probe need not."""
    probe = Probe(template)
    probe.strengths(Stack([template]))
    probe.likeness(sketches([template]))
