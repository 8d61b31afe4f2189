"""Opens a file or a URL with FFmpeg, and says why if it cannot."""

import errno
from pathlib import Path
from typing import TYPE_CHECKING

import av

from ..errors import SourceError, reason
from ..redaction import redact
from .live import UnavailableError
from .source import TIMEOUT

if TYPE_CHECKING:
    from .playlist import PlaylistFetcher

# These read other files or addresses, which the file names.
_LISTS = {"concat", "dash", "hls", "imf", "sdp", "vobsub"}
_LIST_ENDINGS = (".concat", ".ffconcat", ".m3u", ".m3u8", ".sdp", ".txt")
_ALL_BUT_LISTS = ",".join(sorted(av.formats_available - _LISTS))
_OWN_CERTIFICATE = "if it has a certificate of its own, name that file in SSL_CERT_FILE"


class Demuxer:
    """
    Attributes:
        name: fit for messages; it holds no password.
    """

    def __init__(self, location: Path | str) -> None:
        self.name = redact(location) if isinstance(location, str) else str(location)
        self._fetcher: PlaylistFetcher | None = None
        try:
            self.input = self._open_file(location) if isinstance(location, Path) else self._open_url(location)
        except av.FFmpegError as error:
            self.check_certificates()
            raise self._explained(error) from None

    def check_certificates(self) -> None:
        if self._fetcher and (url := self._fetcher.untrusted):
            raise SourceError(f"{self.name} names {redact(url)}, whose certificate is not trusted; {_OWN_CERTIFICATE}")

    def not_media(self) -> SourceError:
        return SourceError(f"{self.name} is not a video or an image, or its header is damaged or missing")

    def _open_file(self, path: Path) -> av.container.InputContainer:
        """A file from a stranger, named as a video, must not bring others of this machine into an output."""
        options = {"pattern_type": "none"}
        if path.suffix.lower() not in _LIST_ENDINGS:
            options["format_whitelist"] = _ALL_BUT_LISTS
        try:
            # The prefix stops a name such as `10:30.mp4` from being taken for a protocol.
            return av.open(f"file:{path}", container_options=options, metadata_errors="replace")
        except av.ArgumentError:
            raise SourceError(
                f"{self.name} is damaged, or is a playlist, which is read only under an ending such as .m3u8"
            ) from None

    def _open_url(self, url: str) -> av.container.InputContainer:
        from .playlist import PlaylistFetcher, tls_options

        def attempt(more: dict[str, str], fetcher: PlaylistFetcher | None = None) -> av.container.InputContainer:
            options = {"rtsp_flags": "prefer_tcp", "analyzeduration": "1000000", "fpsprobesize": "0"} | more
            timeout = 2 * TIMEOUT, TIMEOUT
            return av.open(url, container_options=options, timeout=timeout, metadata_errors="replace", io_open=fetcher)

        if not url.lower().startswith(("http:", "https:")):
            return attempt(tls_options())
        try:
            return attempt(tls_options() | {"format_whitelist": f"{_ALL_BUT_LISTS},sdp"})
        except av.ArgumentError:  # a playlist
            self._fetcher = PlaylistFetcher()
            return attempt(
                {"format_whitelist": f"{_ALL_BUT_LISTS},hls", "http_persistent": "0", "http_multiple": "0"},
                self._fetcher,
            )

    def _explained(self, error: av.FFmpegError) -> SourceError:
        if isinstance(error, av.InvalidDataError):
            return self.not_media()
        message = f"cannot open {self.name}: {describe(error)}"
        # FFmpeg has no error of its own for a certificate that it does not trust.
        if error.errno == errno.EIO and self.name.startswith(("https:", "rtsps:", "rtmps:")):
            return UnavailableError(f"{message}; {_OWN_CERTIFICATE}")
        # To keep trying a wrong password would lock the camera's account.
        hopeless = isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError | av.ProtocolNotFoundError)
        return SourceError(message) if hopeless else UnavailableError(message)


def describe(error: av.FFmpegError) -> str:
    return f"no answer in {TIMEOUT:g} s" if isinstance(error, av.ExitError) else reason(error)
