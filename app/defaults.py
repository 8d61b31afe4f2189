"""Defaults that both `--help` and the Python calls need. Nothing is imported here, so that `--help` stays quick."""

RECONNECT_SECONDS = 30.0
CAMERA_BACKENDS = ("v4l2", "avfoundation", "msmf", "dshow")

CRF = 23
ENCODER_SPEED = "veryfast"
ENCODER_SPEEDS = ("ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow", "slower", "veryslow")

ANONYMIZE_PRESET, ANONYMIZE_MIN_FACE = "accurate", 12
# The weakest face to mask; what an upright face must score in a photograph with no sure face; and what one that
# lies on its side or upside down must score for that, or for faces that lie its way to be masked in a video.
ANONYMIZE_MIN_SCORE, ANONYMIZE_LONE_SCORE, ANONYMIZE_TURNED_SCORE = 0.1, 0.25, 0.5
ANONYMIZE_PHOTO_MIN_SCORE = 0.04  # a photograph has no other frames in which to find a faint face
LIVE_DELAY = 0.3  # seconds
CODE_PATTERN = "[a-z][a-z0-9]{5}"  # of the code that names a person
MASK_SHAPES = ("oval", "box")
MASK_STYLES = ("blur", "pixelate", "fill")
