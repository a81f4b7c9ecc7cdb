"""The result type of `Crowd.playing`."""

from typing import NamedTuple


class Playing(NamedTuple):
    """A clip that an instance is playing: its name, its time in seconds and its blend weight."""

    clip: str
    time: float
    weight: float
