"""Poses whole crowds of skeletal characters every frame, on SIMD and threads.

`load` or `sample` gives an `Armature` to edit, which bakes to a `Character`. A `Crowd` holds
instances of characters, and takes and gives whole NumPy arrays.

>>> import cavalcade
>>> horse = cavalcade.sample("horse").bake()
>>> crowd = cavalcade.Crowd()
>>> herd = crowd.spawn(horse, [[0, 0, 0], [2, 0, 0]])
>>> crowd.play(herd, "Gallop", loop=True)
>>> crowd.advance(1 / 60)
>>> crowd.bone(herd, "Saddle").shape
(2, 3, 4)

Matrices act on column vectors, quaternions are x, y, z, w, angles are radians and times are
seconds. Axes and units are the asset's own.
"""

from importlib.metadata import version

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
    RetargetReport,
    load,
    sample,
)
from cavalcade._pictures import Shot, draw, write_gif
from cavalcade._playing import Playing

__version__ = version("cavalcade")

__all__ = [
    "AmbiguousWarning",
    "Armature",
    "AssetWarning",
    "Character",
    "Crowd",
    "Error",
    "FileError",
    "ForbiddenError",
    "Gait",
    "Gaze",
    "InvalidArgumentError",
    "Legs",
    "Limb",
    "LimitExceededError",
    "LoopReport",
    "MalformedError",
    "MalformedWarning",
    "Mask",
    "Mesh",
    "MissingTextureWarning",
    "MountCycleError",
    "NoCycleError",
    "Playing",
    "RetargetReport",
    "Shot",
    "StaleInstanceError",
    "UnknownNameError",
    "UnsupportedError",
    "UnsupportedWarning",
    "WrongCharacterError",
    "affine",
    "draw",
    "load",
    "sample",
    "write_gif",
]

# Tracebacks and pickles then name the one public module.
for _name in __all__:
    if globals()[_name].__module__ != __name__:
        globals()[_name].__module__ = __name__
