"""Exceptions by kind. Each is also whichever of Python's own it is most like."""


class Error(Exception):
    """A call was refused, and has changed nothing."""


class FileError(Error, OSError):
    """A file could not be read or written."""


class MalformedError(Error, ValueError):
    """A file or some bytes are cut short, damaged, or break their format's rules."""


class UnsupportedError(Error, ValueError):
    """A file is in a format or a version that cannot be read."""


class ForbiddenError(Error, ValueError):
    """A file names a side file outside its own folder, or a URL."""


class LimitExceededError(Error, ValueError):
    """A size or a count is over a limit."""


class UnknownNameError(Error, LookupError):
    """No clip, bone or armature has the name. The message lists the near matches."""


class InvalidArgumentError(Error, ValueError):
    """An argument has the wrong shape, is out of range, or does not suit its instance's state."""


class StaleInstanceError(Error, LookupError):
    """A handle is of an instance that has been despawned, or of none."""


class WrongCharacterError(Error, ValueError):
    """A gait, a mask, a gaze, a limb or a set of legs belongs to another character."""


class MountCycleError(Error, ValueError):
    """A mount would make an instance ride itself."""


class NoCycleError(Error, ValueError):
    """A clip that was to be made a loop has no stretch that repeats."""


class AssetWarning(UserWarning):
    """Something in a file was passed over or assumed."""


class UnsupportedWarning(AssetWarning):
    """A file uses a feature that Cavalcade does not have, which was left out or approximated."""


class AmbiguousWarning(AssetWarning):
    """A file can be read in more than one way. The message says which was taken."""


class MalformedWarning(AssetWarning):
    """A part of a file breaks its format's rules, and the rest could be read."""


class MissingTextureWarning(AssetWarning):
    """An image could not be found, read or decoded, so its meshes have a plain colour."""
