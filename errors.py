"""The faults that a user can put right. Each message is one line that names the cause."""


class FacesieveError(Exception):
    """Base of every error that facesieve raises on purpose."""


class ImageError(FacesieveError, ValueError):
    """An array or file is not an image that can be read, or is past the size limit."""


class TimestampError(FacesieveError, ValueError):
    """A frame's time is not a finite number of seconds."""


class ConfigError(FacesieveError, ValueError):
    """A preset, config file or option is unknown, unreadable or out of range."""


class ModelError(FacesieveError):
    """A model file is missing, damaged or of a newer format."""


class DataError(FacesieveError):
    """A labelled data set is missing, broken or too small."""
