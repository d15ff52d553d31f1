"""The 70 x 70 PatchGAN."""

from torch import Tensor, nn


class PatchGAN(nn.Module):
    """(N, planes, H, W) in [0, 1] -> one score for each 70 px window.

    Cycle-GAN's is `normalised`. That hides contrast and tint, which are most of what sets a faded or marked page apart.
    """

    def __init__(self, width: int = 64, planes: int = 3, normalised: bool = True) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(planes, width, 4, 2, 1), nn.LeakyReLU(0.2))
        for factor, stride in ((1, 2), (2, 2), (4, 1)):
            convolution = nn.Conv2d(width * factor, width * factor * 2, 4, stride, 1)
            norm = nn.InstanceNorm2d(convolution.out_channels) if normalised else nn.Identity()
            self.layers.extend([convolution, norm, nn.LeakyReLU(0.2)])
        for layer in self.layers:
            if isinstance(layer, nn.Conv2d) and not normalised:
                nn.init.kaiming_normal_(layer.weight, 0.2)
        self.head = nn.Conv2d(width * 8, 1, 4, 1, 1)
        self.normalised = normalised

    def forward(self, image: Tensor) -> Tensor:
        return self.head(self.layers(image * 2 - 1 if self.normalised else 2 - image * 2)).float()
