"""Fills a store with many identities, from a few that were really enrolled."""

from contextlib import closing
from itertools import cycle
from pathlib import Path

import numpy as np

from edge_vein.matching.block import BLOCK_SIZE, Block, Identity
from edge_vein.matching.grid import Grid
from edge_vein.matching.template import Template
from edge_vein.storage.state import existing_store


def multiply(state: Path, identities: int) -> None:
    """Adds copies of the store's blocks, which must be full, until it holds that many identities."""
    rng = np.random.default_rng(0)
    with closing(existing_store(state, None)) as store, store.transaction(writing=True):
        originals = [block for _, block in store.blocks({})]
        starts = range(len(store.names()), identities, BLOCK_SIZE)
        for start, original in zip(starts, cycle(originals)):
            number, turn, key = start // BLOCK_SIZE, int(rng.integers(1, 32)), int(rng.integers(2**32))
            members = []
            for twin in original.members[: identities - start]:
                templates = [_disguised(template, turn, key) for template in twin.templates]
                members.append(Identity(f"{twin.name} in block {number}", templates))
                store.add(members[-1], None, number, store.frames(twin.name))
            store.set_head(number, Block(members, original.fit if len(members) == BLOCK_SIZE else None))


def _disguised(template: Template, turn: int, key: int) -> Grid:
    """With each cell's bits moved and some inverted, it matches only what was disguised in the same way."""
    assert isinstance(template, Grid)
    cells = template.cells << np.uint32(turn) | template.cells >> np.uint32(32 - turn)
    cells[0] ^= np.uint32(key)
    return Grid.from_cells(cells, template.redundancy)
