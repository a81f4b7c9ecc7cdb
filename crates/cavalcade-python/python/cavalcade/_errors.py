"""Exceptions and warnings. Each kind of error also subclasses the closest built-in exception."""


class Error(Exception):
    """The base class of Cavalcade's errors. A call that raises one has changed nothing."""


class FileError(Error, OSError):
    """A file could not be read or written."""


class MalformedError(Error, ValueError):
    """A file or a buffer is truncated, is damaged, or breaks its format's rules."""


class UnsupportedError(Error, ValueError):
    """A file's format or version is not supported."""


class ForbiddenError(Error, ValueError):
    """A file refers to a URL, or to a side file outside its own folder."""


class LimitExceededError(Error, ValueError):
    """A size or a count exceeds a limit."""


class UnknownNameError(Error, LookupError):
    """No clip, bone or armature has the given name. The message lists near matches."""


class InvalidArgumentError(Error, ValueError):
    """An argument has the wrong shape, is out of range, or is invalid in the instance's state."""


class StaleInstanceError(Error, LookupError):
    """The instance has been despawned, or the crowd never issued the handle."""


class WrongCharacterError(Error, ValueError):
    """A gait, a mask, a gaze, a limb or a set of legs belongs to another character.

    It is also raised when a call needs instances of one character and gets several, and when a
    saved crowd needs a character that was not given.
    """


class MountCycleError(Error, ValueError):
    """Mounting would make an instance ride itself, directly or through other instances."""


class NoCycleError(Error, ValueError):
    """A clip cannot be made into a loop, because no part of it repeats."""


class AssetWarning(UserWarning):
    """The base class of warnings that something in a file was left out or assumed."""


class UnsupportedWarning(AssetWarning):
    """A file uses an unsupported feature, which was left out or approximated."""


class AmbiguousWarning(AssetWarning):
    """A file can be read in more than one way. The message says which reading was chosen."""


class MalformedWarning(AssetWarning):
    """Part of a file breaks its format's rules, but the rest could be read."""


class MissingTextureWarning(AssetWarning):
    """An image could not be found, read or decoded, so meshes that use it have a plain colour."""
