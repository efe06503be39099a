"""A part of a picture, given so that it holds at any size."""

from typing import NamedTuple


class FrameBox(NamedTuple):
    """A rectangle in fractions of the upright frame, with `x` and `y` at its top left corner."""

    x: float
    y: float
    width: float
    height: float

    @property
    def area(self) -> float:
        """Its share of the frame."""
        return self.width * self.height

    def shared_area(self, other: "FrameBox") -> float:
        """Return the share of the frame that lies in both boxes."""
        width = min(self.x + self.width, other.x + other.width) - max(self.x, other.x)
        height = min(self.y + self.height, other.y + other.height) - max(self.y, other.y)
        return max(width, 0) * max(height, 0)

    def pixels(self, size: tuple[int, int]) -> tuple[int, int, int, int]:
        """Return its left, top, right and bottom in a picture of this width and height.

        The result lies within the picture, and holds at least one pixel.
        """
        width, height = size
        left = min(max(round(self.x * width), 0), width - 1)
        top = min(max(round(self.y * height), 0), height - 1)
        right = min(max(round((self.x + self.width) * width), left + 1), width)
        bottom = min(max(round((self.y + self.height) * height), top + 1), height)
        return left, top, right, bottom
