"""What a command does around its pipeline: signals, progress and the summary."""

import logging
import math
import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager

from ..pipeline import Pipeline
from ..sources.source import Source

_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class ForegroundRun:
    """Runs a pipeline on the main thread, for someone at a terminal."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._source = pipeline, pipeline.source
        self._seconds = 0.0
        self._stopped_by: int | None = None

    def run(self) -> None:
        began = time.perf_counter()
        with self._stopping_on_signals(), closing(self._pipeline.results()) as results:
            # The first frame waits for the kernels to load or compile, which says nothing about the pace.
            if next(results, None):
                began = time.perf_counter()
                with _progress(self._source) as advance:
                    advance()
                    for _ in results:
                        advance()
        self._seconds = time.perf_counter() - began

    @property
    def exit_code(self) -> int:
        """A signal is the usual end of a live run, but it leaves a file's outputs short, and a script should know."""
        return 128 + self._stopped_by if self._stopped_by and not self._source.live else 0

    def summary(self, written: Iterable[object] = (), since: float | None = None) -> str:
        """The time counts from the first frame, or from the `perf_counter` reading `since`."""
        frames, ids = self._pipeline.frames, self._pipeline.ids
        seconds = self._seconds if since is None else time.perf_counter() - since
        if self._source.still:
            parts = [_counted(len(ids), "face")]
        else:
            pace = f"in {seconds:.1f} s ({frames / seconds:.0f} fps)"
            parts = [f"{_counted(frames, 'frame')} {pace}", _counted(len(ids), "track")]
            if not (self._source.finished or self._source.live):
                parts.append("stopped early")
        if self._source.damaged:
            parts.append(f"{_counted(self._source.damaged, 'damaged packet')} skipped")
        if frames and (names := " and ".join(str(name) for name in written if name)):
            parts.append(f"wrote {names}")
        return f"{self._source.name}: {', '.join(parts)}"

    @contextmanager
    def _stopping_on_signals(self) -> Iterator[None]:
        """The loop ends between two frames, so that no output is left half written. A second Ctrl-C ends it at once."""

        def stop(number: int, _: object) -> None:
            self._stopped_by = number
            self._source.stop()
            signal.signal(signal.SIGINT, signal.SIG_DFL)

        # A signal that is ignored, as under `nohup`, stays so.
        heeded = [number for number in _STOP_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
        with ExitStack() as stack:
            for number in heeded:
                stack.callback(signal.signal, number, signal.signal(number, stop))
            yield


@contextmanager
def _progress(source: Source) -> Iterator[Callable[[], object]]:
    """Gives a function to call for each frame. On a terminal it draws a bar with the frame rate and the time left."""
    if source.still or not sys.stderr.isatty():
        yield lambda: None
        return
    from tqdm.contrib.logging import tqdm_logging_redirect

    seconds = min(source.length or math.inf, source.span.end) - source.span.start
    total = round(seconds * source.rate) if 0 < seconds < math.inf else None
    log = logging.getLogger("facesieve")
    with tqdm_logging_redirect(total=total, unit=" frames", leave=False, dynamic_ncols=True, loggers=[log]) as bar:
        yield bar.update


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
