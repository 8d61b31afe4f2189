"""What a command does around its loop over frames: signals, progress and the summary."""

import logging
import math
import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from ..detector.faces import Faces
from .outputs.output import Output
from .sources.frame import Frame
from .sources.source import Source

_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


@dataclass
class Job:
    """Feeds a source's results to outputs, and closes those however it ends."""

    source: Source
    frames: int = 0
    ids: set[int] = field(default_factory=set)
    seconds: float = 0.0
    stopped_by: int | None = None

    def run(self, results: Iterable[tuple[Frame, Faces]], outputs: Sequence[Output]) -> None:
        began = time.perf_counter()
        with self._stopping_on_signals(), ExitStack() as stack:
            for output in outputs:
                stack.enter_context(output)
            for frame, faces in results:
                if not self.frames:
                    # The first frame waits for the kernels to load or compile, which says nothing about the pace.
                    began = time.perf_counter()
                    advance = stack.enter_context(_progress(self.source))
                for output in outputs:
                    output.write(frame, faces)
                self.frames += 1
                self.ids.update(() if faces.ids is None else faces.ids.tolist())
                advance()
        self.seconds = time.perf_counter() - began

    @property
    def exit_code(self) -> int:
        """A signal is the usual end of a live run, but it leaves a file's outputs short, and a script should know."""
        return 128 + self.stopped_by if self.stopped_by and not self.source.live else 0

    def summary(self, written: Iterable[object] = ()) -> str:
        if self.source.still:
            parts = [_counted(len(self.ids), "face")]
        else:
            pace = f"in {self.seconds:.1f} s ({self.frames / self.seconds:.0f} fps)"
            parts = [f"{_counted(self.frames, 'frame')} {pace}", _counted(len(self.ids), "track")]
            if not (self.source.finished or self.source.live):
                parts.append("stopped early")
        if self.source.damaged:
            parts.append(f"{_counted(self.source.damaged, 'damaged packet')} skipped")
        if self.frames and (names := " and ".join(str(name) for name in written if name)):
            parts.append(f"wrote {names}")
        return f"{self.source.name}: {', '.join(parts)}"

    @contextmanager
    def _stopping_on_signals(self) -> Iterator[None]:
        """The loop ends between two frames, so that no output is left half written. A second Ctrl-C ends it at once."""

        def stop(number: int, _: object) -> None:
            self.stopped_by = number
            self.source.stop()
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
