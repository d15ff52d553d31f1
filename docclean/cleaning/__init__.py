"""Running a network on pages: devices, tiling and finishing."""
