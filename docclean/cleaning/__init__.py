"""Running a network on pages: runners, tiling and finishing."""
