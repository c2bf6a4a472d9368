"""Small convolutional networks."""

from torch import Tensor, nn
from torch.nn import functional


class OutlineNetwork(nn.Module):
    """A U-Net. It gives a logit of skin for each pixel and, if asked, `votes` numbers for each cell."""

    def __init__(self, votes: int = 0) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            [
                nn.Sequential(*_layer(1, 16, stride=2)),
                nn.Sequential(*_layer(16, 16, stride=2), *_layer(16, 16)),
                nn.Sequential(*_layer(16, 32, stride=2), *_layer(32, 32)),
            ]
        )
        self.context = nn.Sequential(
            *_layer(32, 64, stride=2),
            *_layer(64, 64),
            *_layer(64, 64, dilation=2),
            *_layer(64, 32),
        )
        self.cells = nn.Sequential(*_layer(32, 32), *_layer(32, 32))
        self.up = nn.ModuleList([nn.Sequential(*_layer(32, 16)), nn.Sequential(*_layer(16, 16))])
        self.skin = nn.Sequential(*_layer(16, 16), nn.Conv2d(16, 4, 1), nn.PixelShuffle(2))
        self.votes = nn.Conv2d(32, votes, 3, padding=1) if votes else None

    def forward(self, pixels: Tensor) -> list[Tensor]:
        half = self.down[0](pixels)
        quarter = self.down[1](half)
        eighth = self.down[2](quarter)
        cells = self.cells(eighth + _doubled(self.context(eighth)))
        quarter = self.up[1](quarter + _doubled(self.up[0](cells)))
        skin = self.skin(half + _doubled(quarter))
        return [skin, self.votes(cells)] if self.votes else [skin]


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0)


def locate() -> nn.Module:
    """From a window on the hand: the three gaps, and logits for no hand, closed fingers and open ones."""
    return nn.Sequential(
        *_layer(1, 16, stride=2),
        *_layer(16, 32, stride=2),
        *_layer(32, 32),
        *_layer(32, 48, stride=2),
        *_layer(48, 48),
        *_layer(48, 32, stride=2),
        *_head(32 * 4 * 4, 64, 9),
    )


def refine() -> nn.Module:
    """From a window on one gap: the offset to its floor, and a logit that it shows."""
    return nn.Sequential(
        *_layer(1, 16, stride=2),
        *_layer(16, 16),
        *_layer(16, 32, stride=2),
        *_layer(32, 32),
        *_layer(32, 32, stride=2),
        *_head(32 * 4 * 4, 32, 3),
    )


def veins() -> nn.Module:
    """From a region of any size: a logit that it shows veins."""
    return nn.Sequential(
        *_layer(1, 16, stride=2),
        *_layer(16, 16, stride=2),
        *_layer(16, 32),
        *_layer(32, 32, stride=2),
        *_layer(32, 32),
        *_layer(32, 32, stride=2),
        *_layer(32, 32),
        nn.AdaptiveAvgPool2d(1),
        *_head(32, 32, 1),
    )


def _layer(inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, dilation, dilation, bias=False)
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]


def _head(inputs: int, hidden: int, outputs: int) -> list[nn.Module]:
    return [
        nn.Flatten(),
        nn.Linear(inputs, hidden),
        nn.BatchNorm1d(hidden),
        nn.ReLU(),
        nn.Linear(hidden, outputs),
    ]
