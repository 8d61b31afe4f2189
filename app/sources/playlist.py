"""Fetches an HLS playlist and its segments for FFmpeg, which checks no certificate but that of the first address."""

import base64
import io
import re
import ssl
import string
import urllib.request
from collections.abc import Generator, Iterator
from contextlib import suppress
from http.client import HTTPException
from urllib.parse import quote, unquote, urljoin, urlsplit

import av

from .source import TIMEOUT

_CHUNK_BYTES = 32_768
_MOST_PLAYLIST_BYTES = 64_000_000
_ADDRESS_IN_PLAYLIST = re.compile(r'^(?!#)\S[^\r\n]*|(?<=URI=")[^"]+', re.MULTILINE)


def tls_options() -> dict[str, str]:
    """What makes FFmpeg trust the authorities that Python does, and no others."""
    authorities = ssl.get_default_verify_paths().cafile
    return {"tls_verify": "1"} | ({"ca_file": authorities} if authorities else {})


class PlaylistFetcher:
    """What cannot be fetched is empty, and FFmpeg passes over it. An exception could not be raised through FFmpeg.

    Attributes:
        untrusted: the first address whose certificate was refused.
    """

    def __init__(self) -> None:
        self.untrusted: str | None = None
        self._passwords = urllib.request.HTTPPasswordMgrWithDefaultRealm()
        self._opener = urllib.request.build_opener(
            urllib.request.HTTPSHandler(context=ssl.create_default_context()),
            urllib.request.HTTPCookieProcessor(),
            urllib.request.HTTPBasicAuthHandler(self._passwords),
            urllib.request.HTTPDigestAuthHandler(self._passwords),
        )

    def __call__(self, url: str, flags: int, options: dict[str, str]) -> "_Download":
        return _Download(self._chunks(url, options))

    def _chunks(self, url: str, options: dict[str, str]) -> Generator[bytes, None, None]:
        address = url.removeprefix("crypto+")
        # A playlist from the network may not name a file of this machine.
        if not address.startswith(("http:", "https:", "data:")):
            return
        try:
            chunks = self._fetch(address, options)
            yield from chunks if address == url else _decrypt(b"".join(chunks), options["key"], options["iv"])
        except (OSError, HTTPException, ValueError, av.FFmpegError) as error:
            if isinstance(getattr(error, "reason", None), ssl.SSLCertVerificationError):
                self.untrusted = self.untrusted or address

    def _fetch(self, url: str, options: dict[str, str]) -> Iterator[bytes]:
        request = urllib.request.Request(self._without_login(url), headers={"User-Agent": "facesieve"})
        if "end_offset" in options:
            request.add_header("Range", f"bytes={options.get('offset', 0)}-{int(options['end_offset']) - 1}")
        with self._opener.open(request, timeout=TIMEOUT) as response:
            if (chunk := response.read(len(b"#EXTM3U"))) == b"#EXTM3U":
                text = (chunk + response.read(_MOST_PLAYLIST_BYTES)).decode(errors="replace")
                # FFmpeg does not learn of a redirection, after which relative addresses mean something else.
                base = url if response.url == request.full_url else response.url
                yield _ADDRESS_IN_PLAYLIST.sub(lambda address: urljoin(base, address[0]), text).encode()
                return
            while chunk:
                yield chunk
                chunk = response.read(_CHUNK_BYTES)

    def _without_login(self, url: str) -> str:
        parts = urlsplit(url)
        host = parts.netloc.rpartition("@")[2]
        if parts.username:
            login = unquote(parts.username), unquote(parts.password or "")
            self._passwords.add_password(None, f"{parts.scheme}://{host}/", *login)
        return quote(parts._replace(netloc=host).geturl(), safe=string.punctuation)


def _decrypt(segment: bytes, key: str, iv: str) -> Iterator[bytes]:
    """FFmpeg has AES, and Python has not."""
    url = f"crypto:data:video/mp2t;base64,{base64.b64encode(segment).decode()}"
    options = {"key": key, "iv": iv, "protocol_whitelist": "crypto,data"}
    with av.open(url, format="data", container_options=options) as plain:
        yield from map(bytes, plain.demux())


class _Download:
    """Chunks of bytes, as the file that PyAV wants."""

    def __init__(self, chunks: Generator[bytes, None, None]) -> None:
        self._chunks, self._chunk = chunks, io.BytesIO()

    def read(self, size: int) -> bytes:
        with suppress(StopIteration):
            while not (data := self._chunk.read(size)):
                self._chunk = io.BytesIO(next(self._chunks))
        return data

    def close(self) -> None:
        self._chunks.close()
