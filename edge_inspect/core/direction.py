"""Which way the cloth runs."""

from enum import StrEnum


class Direction(StrEnum):
    """Which way the cloth moves in the picture when it runs forwards."""

    UP = "up"
    DOWN = "down"
    LEFT = "left"
    RIGHT = "right"

    @classmethod
    def of(cls, along_x: bool, sign: float) -> "Direction":
        return ((cls.UP, cls.DOWN), (cls.LEFT, cls.RIGHT))[along_x][sign < 0]

    @property
    def along_x(self) -> bool:
        return self in (Direction.LEFT, Direction.RIGHT)

    @property
    def sign(self) -> int:
        """1 if new cloth enters where x or y is highest."""
        return 1 if self in (Direction.UP, Direction.LEFT) else -1
