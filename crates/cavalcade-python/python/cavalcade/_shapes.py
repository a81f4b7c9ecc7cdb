"""The proportions of a body."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from cavalcade._native import child_factors, random_factors


@dataclass(frozen=True)
class BodyShape:
    """Factors for a body's proportions, which `Armature.reshape` applies. 1 changes nothing.

    Attributes:
        height: Scales the whole body evenly.
        legs: Scales the length of the legs. Feet and all other bones keep their size.
        arms: Scales the length of the arms.
        head: Scales the head evenly.
        girth: Scales the thickness of the trunk and limbs.
        bones: A dict from bone names to factors for their length and girth, for any armature.

    >>> import cavalcade
    >>> person = cavalcade.sample("pedestrian")
    >>> person.reshape(cavalcade.BodyShape(legs=1.1, girth=1.2))
    >>> round(person.make_loop("Walk").speed, 1)
    1.5
    """

    height: float = 1.0
    legs: float = 1.0
    arms: float = 1.0
    head: float = 1.0
    girth: float = 1.0
    bones: dict[str, tuple[float, float]] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        """Check the form of `bones`. `Armature.reshape` checks the numbers."""
        for bone, factors in self.bones.items():
            if np.shape(factors) != (2,):
                message = f"bones[{bone!r}] must be a pair (length, girth), not {factors!r}"
                raise TypeError(message)

    @classmethod
    def child(cls) -> Self:
        """Return the shape that makes a child of about eight years from an adult."""
        return cls._of(child_factors())

    @classmethod
    def random(cls, seed: int) -> Self:
        """Return the shape of a plausible adult. A seed gives the same one on every platform."""
        return cls._of(random_factors(seed))

    @classmethod
    def _of(cls, factors: list[float]) -> Self:
        height, legs, arms, head, girth = factors
        return cls(height, legs, arms, head, girth)
