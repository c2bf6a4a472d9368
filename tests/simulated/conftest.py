import pytest

from edge_vein.site.cluster import throw_away_cluster
from sites import Site


@pytest.fixture(scope="module")
def cluster():
    with throw_away_cluster() as running:
        yield running


@pytest.fixture
def site(cluster, tmp_path):
    with Site(cluster, tmp_path) as made:
        yield made
