"""The embedder E and the classifier C."""

from torch import Tensor, nn
from torch.nn import functional as F

from docclean.damage_kinds import KINDS
from docclean.model.planes import first_layer

EMBEDDING, CELL = 64, 32


class Embedder(nn.Module):
    """Seven 3x3 conv-BatchNorm-ReLU layers: (N, 3, H, W) -> (N, 64, h, w).

    With `per_cell` there is one embedding for each 32 px cell, so a page can mix kinds of damage.
    Without, there is one for the patch, as in the paper.
    With a `window`, an image is seen in squares of that side, as in training. Every cell of so small a patch feels its
    edge. Far from any edge the embedding would be half as large again, and the gates would erode the text.
    """

    def __init__(self, per_cell: bool, window: int = 0) -> None:
        super().__init__()
        self.per_cell, self.window = per_cell, window
        widths = (48 if per_cell else 3, 32, 32, 64, 64, 64, 64, EMBEDDING)
        self.layers = nn.Sequential()
        for inputs, outputs, stride in zip(widths, widths[1:], (2, 1, 2, 1, 2, 1, 1)):
            convolution = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
            self.layers.extend([convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)])
        self.classifier = nn.Linear(EMBEDDING, len(KINDS))

    def forward(self, image: Tensor) -> Tensor:
        if not self.per_cell:
            return self.layers(1 - image).mean((2, 3), keepdim=True)
        (count, _, height, width), side = image.shape, self.window
        if not side or height == width == side:
            return self._cells(image)
        squares = (
            F.pad(image, (0, -width % side, 0, -height % side), value=1).unfold(2, side, side).unfold(3, side, side)
        )
        cells = self._cells(squares.permute(0, 2, 3, 1, 4, 5).flatten(0, 2)).unflatten(0, (count, *squares.shape[2:4]))
        return cells.permute(0, 3, 1, 4, 2, 5).flatten(4).flatten(2, 3)[..., : height // CELL, : width // CELL]

    def _cells(self, image: Tensor) -> Tensor:
        first, *others = self.layers
        assert isinstance(first, nn.Conv2d)
        cells = first_layer(first, F.pixel_unshuffle(1 - image, 4))
        for layer in others:
            cells = layer(cells)
        # Zero padding lets the average be wider than a small patch.
        counts = F.avg_pool2d(F.pad(cells.new_ones(1, 1, *cells.shape[2:]), (2,) * 4), 5, 1)
        return F.avg_pool2d(F.pad(cells, (2,) * 4), 5, 1) / counts

    def classify(self, embedding: Tensor) -> Tensor:
        """Logits of the kinds of damage in each patch: (N, 4)."""
        return self.classifier(embedding.mean((2, 3)))
