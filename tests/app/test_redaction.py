import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facesieve.app.redaction import redact

around = st.text("@:/?#%&= !", max_size=4)


@settings(derandomize=True)
@given(
    st.sampled_from(
        [
            "rtsp://admin:{}@cam.local:554/live",
            "http://cam.local/video.cgi?user=admin&pwd={}",
            "rtsp://cam.local/user=admin&password={}&channel=1",
            "rtsp:/admin:{}@cam.local/live",
            "admin:{}@cam.local/live",
        ]
    ),
    around,
    around,
)
def test_no_part_of_a_password_is_left(url, before, after):
    assert "secret" not in redact(url.format(f"secret{before}secret{after}secret"))


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("rtsp://admin:p@ss@[::1]:554/live", "rtsp://[::1]:554"),
        ("clips/me@home.mp4", "clips/me@home.mp4"),
        (r"C:\clips\me@home.mp4", r"C:\clips\me@home.mp4"),
    ],
)
def test_what_is_no_secret_is_kept(source, shown):
    assert redact(source) == shown


@pytest.mark.parametrize("arguments", [["{}"], ["run", "demo", "{}"], ["run", "demo", "--output", "{}"]])
def test_a_url_in_the_wrong_place_is_not_quoted_back(command, arguments):
    result = command(*(argument.format("rtsp://admin:secret@127.0.0.1/live") for argument in arguments))
    assert result.exit_code
    assert "secret" not in result.output
