import os

import pytest

from edge_vein.matching import vector

# Before torch is imported. Its threads wait for one another at every layer, which on cores that the
# other tests share makes these small networks several times slower.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="module")
def few_shifts():
    """Each costs a run of the network for every probe. The runtime's tests try them all."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(vector, "FINGER_SHIFTS", ((-4, 0), (0, 0), (4, 0)))
        yield
