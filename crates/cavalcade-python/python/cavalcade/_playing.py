"""What `Crowd.playing` gives."""

from typing import NamedTuple


class Playing(NamedTuple):
    """One clip in an instance's pose, with its time in seconds and its weight."""

    clip: str
    time: float
    weight: float
