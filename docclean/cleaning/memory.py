"""How many pixels a device takes at once."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from docclean.errors import is_out_of_memory

SMALLEST_TILE = 500_000  # pixels; most of a smaller one would be context


@dataclass
class Budget:
    tile_pixels: int
    batch_pixels: int
    _one_at_a_time: threading.Lock = field(default_factory=threading.Lock)

    @classmethod
    def of(cls, on_gpu: bool) -> Budget:
        """A CPU gains nothing from batches, and its sums would vary with them."""
        return cls(10_000_000, 80_000_000) if on_gpu else cls(1_000_000, 0)

    def run[Result](self, work: Callable[[], Result]) -> Result:
        """If memory runs out, the budget is halved for good, and `work` is called again."""
        while True:
            try:
                with self._one_at_a_time:
                    return work()
            except (MemoryError, RuntimeError) as error:
                if not is_out_of_memory(error):
                    raise
                if self.batch_pixels > self.tile_pixels:
                    self.batch_pixels //= 2
                elif self.tile_pixels > SMALLEST_TILE:
                    self.batch_pixels = self.tile_pixels = self.tile_pixels // 2
                else:
                    raise
