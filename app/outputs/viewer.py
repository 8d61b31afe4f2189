"""The process that owns the window. It reads pickled images from standard input, and prints the keys pressed.

OpenCV's window cannot be trusted inside the main process. It aborts, past any `except`, when it cannot reach a
display, and on Linux it hangs if PyAV was imported first, since the two wheels bundle rival copies of libxcb-shm.
"""

import ctypes
import os
import pickle
import sys
from collections import deque
from contextlib import suppress
from threading import Thread

import cv2
import numpy as np

READY, HEADLESS = "ready", "headless"

_LARGEST_AT_FIRST = (1280, 800)


def main(title: str) -> None:
    # The libX11-xcb in OpenCV's wheel does not fit libX11 1.7, so Xlib never learns that the events are Qt's, and
    # swallows some. A window that loses its first ones stays black. The system's own copy must come first.
    with suppress(OSError):
        ctypes.CDLL("libX11-xcb.so.1", ctypes.RTLD_GLOBAL)
    try:
        cv2.namedWindow(title, cv2.WINDOW_NORMAL | cv2.WINDOW_GUI_NORMAL)
    except cv2.error:
        print(HEADLESS, flush=True)
        return
    print(READY, flush=True)

    newest: deque[np.ndarray] = deque(maxlen=1)
    receiver = Thread(target=_receive, args=(newest,), daemon=True)
    receiver.start()
    sized = False
    while receiver.is_alive():
        if newest:
            image = newest.pop()
            cv2.imshow(title, image)
            if not sized:
                size = np.array(image.shape[1::-1])
                cv2.resizeWindow(title, *(size * min(1, *_LARGEST_AT_FIRST / size)).astype(int).tolist())
                sized = True
        if (key := cv2.waitKey(5)) >= 0:
            print(key & 0xFF, flush=True)
        if _closed(title):
            return


def _receive(newest: deque[np.ndarray]) -> None:
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            newest.append(pickle.load(sys.stdin.buffer))


def _closed(title: str) -> bool:
    # OpenCV's Cocoa window has no close button, and counts as not visible while it is minimised.
    if sys.platform == "darwin":
        return False
    try:
        return cv2.getWindowProperty(title, cv2.WND_PROP_VISIBLE) == 0
    except cv2.error:
        return True


if __name__ == "__main__":
    main(sys.argv[1])
    # An orderly exit would wait on the thread that is reading standard input.
    os._exit(0)
