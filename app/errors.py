"""Faults in reading and writing media. Each message is one line that names the cause."""

from ..errors import FacesieveError


class SourceError(FacesieveError):
    """A camera, stream or file is missing, is not media, is too large or has been lost."""


class TruncatedError(SourceError):
    """A file ends before it says that it does. The frames up to there have been delivered."""


class OutputError(FacesieveError):
    """An output is refused, or cannot be written."""


class TrackFileError(FacesieveError):
    """A track file is unreadable, or was not made from this source."""


class ChoiceError(FacesieveError):
    """Those who are to stay visible cannot be told for sure."""


class WindowError(FacesieveError):
    """No window can be opened here."""


class ClusterError(FacesieveError):
    """A Dask scheduler cannot be reached, or has been lost."""


def reason(error: Exception) -> str:
    """What went wrong, without the file name or URL that the system and FFmpeg append."""
    return getattr(error, "strerror", None) or str(error)
