"""No colour tag, however unusual or wrong, keeps a video from being read and written."""

from pathlib import Path

import av
import pytest

from .media import HEIGHT, PATCH, WIDTH, picture, records


def tagged_clip(**tags):
    """Its size changes, which brings in the scaler once more."""
    with Path("in.h264").open("wb") as file:
        for shrink in (1, 2):
            encoder = av.CodecContext.create("libx264", "w")
            encoder.width, encoder.height, encoder.pix_fmt = WIDTH // shrink, HEIGHT // shrink, "yuv420p"
            for name, value in tags.items():
                setattr(encoder, name, value)
            frame = av.VideoFrame.from_ndarray(picture()[::shrink, ::shrink].copy(), "bgr24").reformat(format="yuv420p")
            file.writelines(map(bytes, encoder.encode(frame) + encoder.encode(None)))
    return "in.h264"


@pytest.mark.parametrize(
    "tags",
    [
        *({"colorspace": number} for number in (1, *range(3, 15))),
        *({"color_primaries": number} for number in (*range(13), 22)),
        # Not 16 and 18, the HDR ones, which take seconds to prepare.
        *({"color_trc": number} for number in (*range(16), 17)),
    ],
    ids=str,
)
def test_any_tag(run, tags):
    result = run(tagged_clip(**tags), "--output", "out.mp4", "--tracks", "out.jsonl")
    assert result.exit_code == 0, result.stderr
    for record in (found := records(Path("out.jsonl"))):
        assert record["faces"][0]["box"] == pytest.approx(PATCH, abs=2)
    assert len(found) == 2
