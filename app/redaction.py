"""Keeps the secrets in a URL out of messages."""

import re

_URL = re.compile(r"(?P<scheme>[a-z][a-z0-9+]+://)(?P<authority>[^/?#]*)(?P<rest>.*)", re.IGNORECASE | re.DOTALL)
_BARE_LOGIN = re.compile(r"(?![a-z]:[\\/]).*:.*@", re.IGNORECASE | re.DOTALL)


def is_url(source: str) -> bool:
    return _URL.match(source) is not None


def redact(source: str) -> str:
    """A URL's scheme, host and port alone, since cameras also take passwords in the path and the query.

    A mistyped URL loses its `user:password@`, and anything else comes back as it is.
    """
    if not (url := _URL.search(source)):
        return _BARE_LOGIN.sub("...@", source) if _BARE_LOGIN.match(source) else source
    # An unescaped `/`, `?` or `#` in a password ends the authority early, so that the host cannot be told.
    host = "..." if "@" in url["rest"] else url["authority"].rpartition("@")[2]
    return url["scheme"] + host
