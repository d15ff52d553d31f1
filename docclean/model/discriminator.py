"""The 70 x 70 PatchGAN."""

from torch import Tensor, nn


class PatchGAN(nn.Module):
    """(N, planes, H, W) in [0, 1] -> one score for each 70 px window."""

    def __init__(self, width: int = 64, planes: int = 3) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(planes, width, 4, 2, 1), nn.LeakyReLU(0.2))
        for factor, stride in ((1, 2), (2, 2), (4, 1)):
            convolution = nn.Conv2d(width * factor, width * factor * 2, 4, stride, 1)
            self.layers.extend([convolution, nn.InstanceNorm2d(convolution.out_channels), nn.LeakyReLU(0.2)])
        self.layers.append(nn.Conv2d(width * 8, 1, 4, 1, 1))

    def forward(self, image: Tensor) -> Tensor:
        return self.layers(image * 2 - 1).float()
