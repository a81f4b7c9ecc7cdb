"""The parts that a `StateMachine` is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from cavalcade._native import Gait


@dataclass(frozen=True)
class State:
    """A state of a `StateMachine`: a name, and what the layer plays meanwhile.

    `clip` is a clip's name or a `Gait`. With none, the layer plays nothing, and the state is at its
    end as soon as it is entered. The other arguments are as for `Crowd.play`.

    >>> State("sit", "Sit", loop=True, random_phase=True).name
    'sit'
    """

    name: str
    clip: str | Gait | None = None
    _: KW_ONLY
    loop: bool | Literal["ping_pong"] = False
    pace: float | None = None
    speed: float = 1.0
    start: float | None = None
    random_phase: bool = False
    fade_out: float | None = None


@dataclass(frozen=True)
class Transition:
    """When a `StateMachine` leaves a state, and for which other.

    Give at most one of `marker`, `trigger`, `above` and `below`. With none, it fires when a clip
    that plays once ends, or when a loop or a gait completes a cycle.

    >>> Transition(None, "die", below=("health", 0)).fade
    0.2

    Args:
        source: The state that it leaves, a list of those, or None for any.
        to: The state that it enters. Of a list, one is chosen from the instance's seed. A dict also
            says how likely each is, in proportion to the others.
        marker: It fires when playback reaches this marker.
        trigger: It fires once `Crowd.trigger` has set this, and uses it up.
        above: A number's name and a threshold. It fires whenever the number is more than that.
        below: The same, for whenever it is less.
        fade: The length of its cross-fade, in seconds.
        in_phase: Whether the new state starts at the phase of the old.
        restart: Whether a transition from any state may start its own target again.
    """

    source: str | Sequence[str] | None
    to: str | Sequence[str] | Mapping[str, float]
    _: KW_ONLY
    marker: str | None = None
    trigger: str | None = None
    above: tuple[str, float] | None = None
    below: tuple[str, float] | None = None
    fade: float = 0.2
    in_phase: bool = False
    restart: bool = False
