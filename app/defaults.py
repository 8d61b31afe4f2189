"""Defaults that both `--help` and the Python calls need. Nothing is imported here, so that `--help` stays quick."""

RECONNECT_SECONDS = 30.0
CAMERA_BACKENDS = ("v4l2", "avfoundation", "msmf", "dshow")

CRF = 23
ENCODER_SPEED = "veryfast"
ENCODER_SPEEDS = ("ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow", "slower", "veryslow")

ANONYMIZE_PRESET, ANONYMIZE_MIN_FACE, ANONYMIZE_MIN_SCORE = "accurate", 12, 0.1
MASK_STYLES = ("blur", "pixelate", "fill")
