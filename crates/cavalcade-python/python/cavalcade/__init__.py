"""Poses whole crowds of skeletal characters every frame, using SIMD and threads.

`load` or `sample` returns an editable `Armature`, which bakes to a `Character`. A `Crowd` holds
instances of characters, and its methods take and return whole NumPy arrays.

>>> import cavalcade
>>> horse = cavalcade.sample("horse").bake()
>>> crowd = cavalcade.Crowd()
>>> herd = crowd.spawn(horse, [[0, 0, 0], [2, 0, 0]])
>>> crowd.play(herd, "Gallop", loop=True)
>>> crowd.advance(1 / 60)
>>> crowd.bone(herd, "Saddle").shape
(2, 3, 4)

Matrices act on column vectors, and quaternions are x, y, z, w. Angles are in radians and times are
in seconds. Each asset keeps its own axes and units.
"""

from importlib.metadata import version

from cavalcade._draw_list import Batch, DrawList, MorphTarget
from cavalcade._errors import (
    AmbiguousWarning,
    AssetWarning,
    Error,
    FileError,
    ForbiddenError,
    InvalidArgumentError,
    LimitExceededError,
    MalformedError,
    MalformedWarning,
    MissingTextureWarning,
    MountCycleError,
    NoCycleError,
    StaleInstanceError,
    UnknownNameError,
    UnsupportedError,
    UnsupportedWarning,
    WrongCharacterError,
)
from cavalcade._geometry import affine
from cavalcade._machines import State, Transition
from cavalcade._native import (
    Armature,
    Character,
    Crowd,
    Gait,
    Gaze,
    Legs,
    Limb,
    LoopReport,
    Mask,
    Mesh,
    Recording,
    Replay,
    RetargetReport,
    StateMachine,
    load,
    sample,
)
from cavalcade._people import People
from cavalcade._pictures import Drawing, Shot, draw, write_gif
from cavalcade._playing import Playing
from cavalcade._poses import BoneStates, LocalPose
from cavalcade._replay import replay
from cavalcade._shapes import BodyShape

__version__ = version("cavalcade")

__all__ = [
    "AmbiguousWarning",
    "Armature",
    "AssetWarning",
    "Batch",
    "BodyShape",
    "BoneStates",
    "Character",
    "Crowd",
    "DrawList",
    "Drawing",
    "Error",
    "FileError",
    "ForbiddenError",
    "Gait",
    "Gaze",
    "InvalidArgumentError",
    "Legs",
    "Limb",
    "LimitExceededError",
    "LocalPose",
    "LoopReport",
    "MalformedError",
    "MalformedWarning",
    "Mask",
    "Mesh",
    "MissingTextureWarning",
    "MorphTarget",
    "MountCycleError",
    "NoCycleError",
    "People",
    "Playing",
    "Recording",
    "Replay",
    "RetargetReport",
    "Shot",
    "StaleInstanceError",
    "State",
    "StateMachine",
    "Transition",
    "UnknownNameError",
    "UnsupportedError",
    "UnsupportedWarning",
    "WrongCharacterError",
    "affine",
    "draw",
    "load",
    "replay",
    "sample",
    "write_gif",
]

# Tracebacks and pickles then name the one public module.
for _name in __all__:
    if globals()[_name].__module__ != __name__:
        globals()[_name].__module__ = __name__
