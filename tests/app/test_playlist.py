"""Playlists and scripts, which name other files and addresses."""

import base64
import re
import ssl
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest
import trustme

from facesieve.app import SourceError, open_source

from .media import clip

HLS = "-g 10 -hls_time 0.4 -hls_playlist_type vod"
LOGIN = "admin:hunter2"


def count_frames(source):
    with open_source(source) as frames:
        return len(list(frames))


class Files(BaseHTTPRequestHandler):
    """Serves the working folder. `/moved/...` leads to the playlist, and `/private/` wants a password."""

    def do_GET(self):
        self.server.asked.append(self.path)
        login = self.headers.get("Authorization")
        if self.path.startswith("/moved/"):
            self.answer(302, Location="/list.m3u8")
        elif self.path.startswith("/private/") and login != f"Basic {base64.b64encode(LOGIN.encode()).decode()}":
            self.answer(401, **{"WWW-Authenticate": 'Basic realm="camera"'})
        elif not (path := Path(self.path.rpartition("/")[2])).exists():
            self.answer(404)
        elif part := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
            whole = path.read_bytes()
            place = {"Content-Range": f"bytes {part[1]}-{part[2]}/{len(whole)}"}
            self.answer(206, whole[int(part[1]) : int(part[2]) + 1], **place)
        else:
            self.answer(200, path.read_bytes())

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def https(tmp_path, monkeypatch):
    """Starts a server on loopback, whose certificate is trusted or not."""
    authority, servers = trustme.CA(), []
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))

    def start(trusted=True):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        (authority if trusted else trustme.CA()).issue_cert("localhost", "127.0.0.1").configure_cert(context)
        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Files))
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.url, server.asked = f"https://127.0.0.1:{server.server_port}", []
        Thread(target=server.serve_forever, args=(0.02,)).start()
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def encrypted():
    Path("secret.key").write_bytes(bytes(range(16)))
    Path("key.txt").write_text("secret.key\nsecret.key\n")
    return "-hls_key_info_file key.txt"


@pytest.mark.parametrize("kind", ["plain", "fragments", "byte ranges", "encrypted"])
def test_a_playlist_is_read_whole(https, kind):
    options = {"fragments": "-hls_segment_type fmp4", "byte ranges": "-hls_flags single_file", "encrypted": encrypted()}
    clip("list.m3u8", f"{HLS} {options.get(kind, '')}")
    assert count_frames(f"{https().url}/list.m3u8") == 25


def test_a_playlist_may_have_moved_or_want_a_password(https):
    clip("list.m3u8", HLS)
    server = https()
    assert count_frames(f"{server.url}/moved/far/list.m3u8") == 25
    assert "/list0.ts" in server.asked
    assert count_frames(f"{server.url.replace('//', f'//{LOGIN}@')}/private/list.m3u8") == 25


@pytest.mark.parametrize("segment", ["list0.ts", "list2.ts"])
def test_the_certificate_of_every_segment_is_checked(https, segment):
    playlist, stranger = Path(clip("list.m3u8", HLS)), https(trusted=False)
    playlist.write_text(playlist.read_text().replace(segment, f"{stranger.url}/{segment}"))
    with pytest.raises(SourceError, match=f"names {stranger.url}, whose certificate is not trusted"):
        count_frames(f"{https().url}/list.m3u8")
    assert not stranger.asked


def test_the_certificate_of_an_encrypted_segment_is_checked(https):
    stranger = https(trusted=False)
    clip("list.m3u8", f"{HLS} {encrypted()} -hls_base_url {stranger.url}/")
    with pytest.raises(SourceError, match="certificate"):
        count_frames(f"{https().url}/list.m3u8")
    assert not stranger.asked


def test_a_playlist_from_the_network_reads_no_local_file(https):
    clip("list.m3u8", f"{HLS} -hls_base_url {Path.cwd().as_uri()}/")
    with pytest.raises(SourceError):
        count_frames(f"{https().url}/list.m3u8")


@pytest.mark.parametrize("name", ["list.m3u8", "list.ffconcat"])
def test_a_list_is_followed_only_under_its_own_ending(name):
    clip("list.m3u8", HLS)
    Path("list.ffconcat").write_text(f"ffconcat version 1.0\nfile {clip('other.mp4')}\n")
    assert count_frames(name) == 25
    with pytest.raises(SourceError, match=r"playlist|not a video"):
        open_source(Path(name).rename("holiday.mp4"))
