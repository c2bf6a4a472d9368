import errno
import resource

import pytest
import torch

from edge_vein import VeinError
from vein_models import loop
from vein_models.checkpoint import Checkpoint


@pytest.fixture
def checkpoint(tmp_path):
    return Checkpoint(tmp_path / "checkpoint.pt")


def test_diverged_weights_do_not_replace_the_last_good_ones(checkpoint, monkeypatch):
    monkeypatch.setattr(loop, "_CHECKPOINT_EVERY", 2)
    layer, factors = torch.nn.Linear(1, 1), iter([1, 1, torch.nan, 1])
    sgd = torch.optim.SGD(layer.parameters())
    with pytest.raises(VeinError, match="diverged: by step 4"):
        loop.fit(layer, lambda rng: layer.weight.sum() * next(factors), sgd, lambda _: 1, checkpoint, 4, 0)
    assert checkpoint.restore(network=layer) == 2 and layer.weight.isfinite().all()


def test_a_write_that_the_disk_refuses_names_its_cause_and_keeps_the_last_checkpoint(checkpoint):
    layer, limits = torch.nn.Linear(200, 200), resource.getrlimit(resource.RLIMIT_FSIZE)
    checkpoint.save(1, network=layer)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        with pytest.raises(OSError) as raised:
            checkpoint.save(2, network=layer)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert raised.value.errno == errno.EFBIG and checkpoint.restore(network=layer) == 1


@pytest.mark.parametrize(
    "content", [torch.ones(1), {"step": 2}, {"step": 2, "network": torch.nn.Linear(3, 3).state_dict()}]
)
def test_a_file_without_this_networks_weights_is_refused(content, checkpoint):
    torch.save(content, checkpoint.path)
    with pytest.raises(VeinError, match="not this network's checkpoint"):
        checkpoint.restore(network=torch.nn.Linear(1, 1))


def test_only_a_file_that_was_read_is_called_damaged(checkpoint):
    checkpoint.path.mkdir()
    with pytest.raises(IsADirectoryError):
        checkpoint.read()
    checkpoint.path.rmdir()
    checkpoint.save(1, network=torch.nn.Linear(50, 50))
    checkpoint.path.write_bytes(checkpoint.path.read_bytes()[:6000])
    with pytest.raises(VeinError, match="damaged"):
        checkpoint.read()


def test_a_run_begun_without_loss_scaling_resumes_with_it(checkpoint):
    layer = torch.nn.Linear(1, 1)
    checkpoint.save(3, network=layer, scaler=torch.amp.GradScaler("cpu", enabled=False))
    assert checkpoint.restore(network=layer, scaler=torch.amp.GradScaler("cpu")) == 3
