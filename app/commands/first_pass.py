"""The pass over a file that finds out who is who, before `run` or `frame` writes anything."""

import logging
import time
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, NamedTuple

import click

from ..errors import SourceError
from ..outputs.output import writing
from ..pipeline import Pipeline
from ..replay import Recorder, Replay
from ..sources.source import Source
from ..tracking import Tracking
from .foreground import ForegroundRun

if TYPE_CHECKING:
    from ...detector.tracking.grouping import Grouping

log = logging.getLogger(__name__)


class FirstPass(NamedTuple):
    """`began` is a reading of `perf_counter`."""

    replay: Replay
    grouping: "Grouping"
    exit_code: int
    began: float


def run_first_pass(source: Source, tracking: Tracking) -> FirstPass:
    """Use up and close the source. After a signal or a fault, the frames up to there are still to be written."""
    began = time.perf_counter()
    with source:
        with writing("a temporary file"):
            recorder = Recorder(click.get_current_context().with_resource(TemporaryFile()))  # noqa: SIM115
        tracking.tracker.keep_history = True
        job, fault = ForegroundRun(Pipeline(source, [tracking], [recorder])), None
        try:
            job.run()
        except SourceError as error:
            fault = error
    if job.exit_code:
        log.info("stopped; writing the %d frames that were tracked. Stop again to end sooner", recorder.frames)
    grouping = tracking.tracker.regroup()
    return FirstPass(Replay(recorder, grouping.people, fault), grouping, job.exit_code, began)
