"""Each method's mathematics, against a plain restatement of its paper."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils import parametrize

from vein_models.capsnet.capsules import margin_loss, route
from vein_models.fast_transfer.bias_field import corrected
from vein_models.fast_transfer.centres import Centres
from vein_models.fast_transfer.elm import Elm
from vein_models.pvcodenet.do_conv import over_parameterise
from vein_models.pvcodenet.margin import crowding, margin_logits
from vein_models.pvcodenet.nam import Nam
from vein_models.siamese_nmf.factors import Factors
from vein_models.siamese_nmf.histograms import GradientHistograms
from vein_models.whitening import Whitened, outputs


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_routing_equals_the_papers_seven_steps():
    votes = torch.randn(6, 2, 4, 3)
    for sample, got in enumerate(route(votes)):
        u, b, v = votes[:, sample].numpy().transpose(0, 2, 1), np.zeros((6, 3)), np.zeros((3, 4))
        for _ in range(3):
            c = np.exp(b) / np.exp(b).sum(1, keepdims=True)
            for j in range(3):
                s = sum(c[i, j] * u[i, j] for i in range(6))
                v[j] = (s @ s) / (1 + s @ s) * s / np.linalg.norm(s)
                b[:, j] += u[:, j] @ v[j]
        np.testing.assert_allclose(got.T, v, atol=1e-5)


def test_capsule_margin_loss_by_hand():
    lengths = torch.tensor([[0.95, 0.05, 0.1], [0.5, 0.3, 0.6]])
    want = (0 + (0.9 - 0.3) ** 2 + 0.5 * (0.4**2 + 0.5**2)) / 2
    assert margin_loss(lengths, torch.tensor([0, 1])).item() == pytest.approx(want)


def test_folded_do_conv_equals_a_depthwise_then_a_plain_convolution():
    layer, features = nn.Conv2d(3, 5, 3, 2, 1, bias=False), torch.randn(2, 3, 8, 10)
    plain = layer.weight.detach().clone()
    over_parameterise(layer)
    depthwise = torch.eye(9) + nn.init.normal_(layer.parametrizations.weight[0].change).detach()
    between = functional.conv2d(features, depthwise.reshape(27, 1, 3, 3), stride=2, padding=1, groups=3)
    want = functional.conv2d(between, plain.reshape(5, 27, 1, 1))
    torch.testing.assert_close(layer(features), want)
    parametrize.remove_parametrizations(layer, "weight")
    assert list(layer.state_dict()) == ["weight"]
    torch.testing.assert_close(layer(features), want)


def test_margin_widens_only_the_owners_angle_and_never_rewards_a_worse_one():
    angles = torch.linspace(0.05, math.pi - 0.01, 60)
    vectors = 7 * torch.stack([angles.cos(), angles.sin()], 1)
    logits = margin_logits(vectors, torch.tensor([[2.0, 0], [0, 3.0]]), torch.zeros(60, dtype=torch.long))
    within = angles < math.pi - 0.45
    torch.testing.assert_close(logits[within, 0], 30 * (angles[within] + 0.45).cos(), atol=1e-3, rtol=0)
    torch.testing.assert_close(logits[:, 1], 30 * angles.sin())
    assert (logits[:, 0].diff() < 0).all()


def test_crowding_counts_only_different_identities():
    vectors = torch.tensor([[2.0, 0], [1, 0], [1, 1]])
    assert crowding(vectors, torch.tensor([0, 0, 1])).item() == pytest.approx(4 * 0.5 / 9)


def test_whitening_evens_out_the_directions_and_centres_on_the_target():
    rng, network = np.random.default_rng(0), SimpleNamespace(early=lambda pictures: pictures.flatten(1))
    shading = 4 * rng.standard_normal((500, 1, 1), np.float32)
    sources = list(shading + rng.standard_normal((500, 4, 8), np.float32))
    targets = [picture + 3 for picture in sources]
    vectors = outputs(Whitened(network, sources, targets), targets)
    spreads = torch.linalg.svdvals(vectors)
    assert vectors.mean(0).abs().max() < 1e-4 and spreads[0] < 2.2 * spreads[-1]  # it was over 20 times


def test_nam_gates_channels_then_places_by_their_share_of_the_scales():
    nam, features = Nam(3, 8), torch.randn(4, 3, 2, 4)
    gamma, lam = (nn.init.normal_(norm.weight).detach().numpy() for norm in (nam.channels, nam.places))

    def gated(x, scales, axes):
        normalised = scales * (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)
        return x / (1 + np.exp(-normalised * abs(scales) / abs(scales).sum()))

    want = gated(gated(features.numpy(), gamma[:, None, None], (0, 2, 3)), lam.reshape(2, 4), (0, 1))
    np.testing.assert_allclose(nam(features).detach(), want, atol=1e-5)
    assert nam.penalty().item() == pytest.approx(abs(gamma).sum() + abs(lam).sum())


def nmf_objective(features, basis, codes):
    total = sum(((f - basis @ v) ** 2).sum() for f, v in zip(features, codes, strict=True))
    total = total + ((codes[0] - codes[1]) ** 2).sum()
    if len(codes) == 3:
        total = total + codes[0].shape[1] * ((torch.cat(codes[:2], 1).mean(1) - codes[2].mean(1)) ** 2).sum()
    return total


@pytest.mark.parametrize("columns", [(20, 20), (20, 20, 5)], ids=["pairs", "pairs and target"])
def test_nmf_objective_never_rises_and_ends_at_a_stationary_point(columns):
    features = [(1 + k) * torch.rand(10, count, dtype=torch.float64) for k, count in enumerate(columns)]
    factors, values = Factors(features, torch.rand(10, 4, dtype=torch.float64)), []

    def slack():
        """At a minimum, each entry or its gradient is zero."""
        basis, *codes = (each.clone().requires_grad_() for each in (factors.basis, *factors.codes))
        objective = nmf_objective(features, basis, codes)
        assert factors.objective() == pytest.approx(objective.item())
        objective.backward()
        return max((each * each.grad).abs().max().item() for each in codes)

    at_first = slack()
    for _ in range(1000):
        values.append(factors.objective())
        factors.update()
    assert (np.diff(values) <= 1e-9).all() and values[-1] < values[0] / 2
    assert slack() < at_first / 1000
    assert all((each >= 0).all() for each in (factors.basis, *factors.codes))


@pytest.mark.parametrize("direction", range(8))
def test_a_ramp_falls_in_the_bin_of_its_direction(direction):
    y, x = torch.meshgrid(torch.arange(40.0), torch.arange(40.0), indexing="ij")
    ramp = 30 * (y * math.sin(direction * math.pi / 4) + x * math.cos(direction * math.pi / 4))
    middle = GradientHistograms((8, 8), 8)(ramp[None, None]).reshape(8, 5, 5)[:, 2, 2]
    torch.testing.assert_close(middle, torch.eye(8)[direction], atol=0.01, rtol=0)


def test_a_blank_cell_favours_no_direction():
    histogram = GradientHistograms((8, 8), 4)(torch.zeros(1, 1, 8, 8))
    torch.testing.assert_close(histogram, torch.full((1, 4), 0.5))


def test_elm_is_the_least_squares_fit_on_the_papers_gaussian_nodes():
    owners = np.array([0, 0, 0, 1, 1, 2, 2, 2, 2, 3, 3])
    vectors = np.random.default_rng(0).normal(size=(11, 6)) + 3 * np.eye(6)[owners]
    columns = []
    for k in range(4):
        distances = ((vectors - vectors[owners == k].mean(0)) ** 2).sum(1)
        columns.append(np.exp(-distances / (9 * distances[owners == k].mean())))
    hidden = np.column_stack(columns)
    want = np.linalg.solve(hidden.T @ hidden, hidden.T @ np.eye(4)[owners])
    elm = Elm.fit(torch.from_numpy(vectors), torch.from_numpy(owners))
    np.testing.assert_allclose(elm.weights, want, atol=1e-8)
    np.testing.assert_allclose(elm(torch.from_numpy(vectors)), hidden @ want, atol=1e-8)


def test_elm_survives_repeats_of_one_capture():
    vectors = torch.eye(2).repeat_interleave(3, 0)
    assert Elm.fit(vectors, torch.tensor([0, 0, 0, 1, 1, 1]))(torch.eye(2)).argmax(1).tolist() == [0, 1]


def test_cluster_loss_and_moving_centres():
    centres, vectors, owners = Centres(3, 4), 0.2 * torch.randn(3, 4), torch.tensor([0, 0, 2])
    before = centres.means.clone()
    nearness = torch.exp(-30 * torch.cdist(vectors, before).double() ** 2)
    want = -(nearness[range(3), owners] / nearness.sum(1)).log().mean()
    assert centres.loss(vectors, owners).item() == pytest.approx(want.item(), rel=1e-4)
    centres.follow(vectors, owners)
    torch.testing.assert_close(
        2 * centres.means - before, torch.stack([vectors[:2].mean(0), before[1], vectors[2]])
    )


def test_labels_lose_the_bias_field_and_keep_the_veins():
    y, x = torch.meshgrid(torch.linspace(-1, 1, 40), torch.linspace(-1, 1, 96), indexing="ij")
    veins = 1 + 0.05 * torch.sin(25 * y + 9 * x)
    even, uneven = corrected(
        torch.stack([100 * veins, 60 * veins * torch.exp(x - y**2 + x * y / 2)])[:, None]
    )
    assert (even - uneven).abs().mean() < 2
    assert np.corrcoef(uneven.ravel(), veins.ravel())[0, 1] > 0.98
    assert (even.mean(), even.std()) == pytest.approx((127.5, 51), abs=0.5)
