"""The one loop from a source, through steps such as tracking and masking, to outputs."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace

from .outputs.output import Output
from .result import Result, Step
from .sources.source import Source


class Pipeline:
    """Run it once, from any thread. It closes the outputs however it ends; the source is its opener's to close.

    To end it early, call the source's `stop` from anywhere, or close what `results` gave.

    Attributes:
        frames: how many have been written.
        ids: the tracks among them.
    """

    def __init__(self, source: Source, steps: Sequence[Step], outputs: Sequence[Output] = ()) -> None:
        self.source = source
        self.frames = 0
        self.ids: set[int] = set()
        self._steps, self._outputs = steps, outputs
        self._written_until = 0.0

    def results(self) -> Generator[Result, None, None]:
        """Each frame's result, once every output has taken it."""
        with ExitStack() as stack:
            for output in self._outputs:
                stack.enter_context(output)
            stack.callback(self._announce_end)
            if any(output.wants_sound for output in self._outputs):
                self.source.sound.listen()
            for result in self._through_steps():
                for output in self._outputs:
                    output.write(result)
                self.frames += 1
                self.ids.update(result.ids)
                self._written_until = result.frame.time + result.frame.duration
                yield result

    def run(self) -> None:
        for _ in self.results():
            pass

    def _through_steps(self) -> Iterator[Result]:
        results: Iterator[Result] = map(Result, self.source)
        for step in self._steps:
            results = step(results)
        # Sound joins last, so that a step cannot lose any by dropping a frame.
        if self.source.sound.wanted:
            return (replace(each, sound=tuple(self.source.sound.take(each.frame.time))) for each in results)
        return results

    def _announce_end(self) -> None:
        finished = self.source.finished
        # Sound may outlast the picture, but not a run that was cut short.
        sound = tuple(self.source.sound.take(self.source.span.end if finished else self._written_until))
        for output in self._outputs:
            output.end(finished, sound)
