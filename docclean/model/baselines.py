"""The paper's two supervised baselines. They ignore the embedding that other generators are given."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from docclean.model.generators import Generated


class REDNet(nn.Module):
    """RED10 (Mao, Shen and Yang 2016): convolutions, then transposed ones, with a symmetric skip every two layers."""

    def __init__(self, depth: int = 5, width: int = 64) -> None:
        super().__init__()
        # The first layer strides, which is that paper's own option for speed.
        self.encode = nn.ModuleList([nn.Conv2d(3, width, 3, 2, 1)])
        self.encode.extend(nn.Conv2d(width, width, 3, padding=1) for _ in range(depth - 1))
        self.decode = nn.ModuleList(nn.ConvTranspose2d(width, width, 3, padding=1) for _ in range(depth - 1))
        self.head = nn.ConvTranspose2d(width, 3, 3, 2, 1, 1)

    def forward(self, image: Tensor, embedding: None = None) -> Generated:
        x, mirrored = 1 - image, []
        for layer in self.encode:
            mirrored.append(x)
            x = F.relu(layer(x))
        for depth, layer in enumerate(self.decode):
            skip = mirrored.pop()
            x = F.relu(layer(x) + skip if depth % 2 == 0 else layer(x))
        return Generated(image + self.head(x))


class DEGAN(nn.Module):
    """DE-GAN's generator (Souibgui and Kessentini 2020): a U-Net on grey patches with a sigmoid output."""

    def __init__(self, widths: tuple[int, ...] = (16, 32, 64, 128, 256)) -> None:
        super().__init__()

        def twice(inputs: int, outputs: int) -> nn.Module:
            first, second = nn.Conv2d(inputs, outputs, 3, padding=1), nn.Conv2d(outputs, outputs, 3, padding=1)
            for layer in (first, second):
                nn.init.kaiming_normal_(layer.weight)
            return nn.Sequential(first, nn.ReLU(), second, nn.ReLU())

        self.encode = nn.ModuleList(twice(*pair) for pair in zip((1, *widths), widths))
        self.decode = nn.ModuleList(twice(deep + wide, wide) for deep, wide in zip(widths[::-1], widths[-2::-1]))
        self.head = nn.Conv2d(widths[0], 1, 1)

    def forward(self, image: Tensor, embedding: None = None) -> Generated:
        levels = [self.encode[0](image.mean(1, keepdim=True) * 2 - 1)]
        for block in list(self.encode)[1:]:
            levels.append(block(F.max_pool2d(levels[-1], 2)))
        x = levels.pop()
        for block in self.decode:
            x = block(torch.cat([F.interpolate(x, scale_factor=2), levels.pop()], 1))
        return Generated(torch.sigmoid(self.head(x).float()).expand(-1, 3, -1, -1))
