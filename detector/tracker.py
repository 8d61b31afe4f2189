"""Follows faces through video, and spreads the search for new ones over several frames."""

import math
from numbers import Real
from typing import Any

import numpy as np

from ..errors import ConfigError, TimestampError
from .cascade.candidates import COLUMNS, LOGIT, corners
from .cascade.cascade import Cascade, PartialSearch
from .cascade.mipmap import Mipmap
from .cascade.modules import Scene
from .cascade.modules.context import Context
from .cascade.suppression import final_nms
from .cascade.thresholds import PASS_ALL, logit_of
from .descriptors import Embedder
from .detector import FaceFinder
from .faces import Faces
from .frames import ImageLike, as_frame
from .results import unpack
from .simd import kernel, load, store
from .tracking import tracks
from .tracking.appearance import appearances_of
from .tracking.association import associate
from .tracking.grouping import Grouping
from .tracking.people import People
from .tracking.sampling import choose_samples
from .tracking.schedule import Schedule
from .user_module import UserModule

_DOUBTFUL = (-5.0, 1.0)  # logits from the first refit of a known face that call for a second
_NOTHING = np.empty((0, COLUMNS), np.float32)
_USUAL_STEP = 1 / 30  # taken when the clock stands still or runs back


class Tracker(FaceFinder):
    """Gives each face in a video an ID that lasts. One tracker serves one video, from one thread at a time.

    Attributes:
        cut: whether the latest frame began a new shot.
        keep_history: set this to keep every track for `regroup`, in place of the latest 2,000. `reset` leaves it.
    """

    def __init__(self, preset: str = "balanced", *, people: bool = False, **options: Any) -> None:
        """
        Args:
            people: also give each face a person number, which lasts through cuts and absences.
            options: as for `Detector`.
        """
        super().__init__(preset, **options)
        self.keep_history = False
        self._people_embedder = Embedder(self._model) if people else None
        tracking = self.config.tracking
        # The search between full searches can be thinner, since it comes by again and again.
        self._partial_cascade = self.cascade.thinned(tracking.levels_per_octave, tracking.pass_share)
        self._refitters = [self.cascade.module(name) for name in tracking.modules]
        if any(isinstance(module, Context) for module in self._refitters):
            raise ConfigError("tracking.modules: a context module reads windows, not crops, so it cannot follow a face")
        self._user_modules = [module for _, module in self.cascade.modules if isinstance(module, UserModule)]
        self.reset()

    def reset(self) -> None:
        """Forget every face and frame. IDs count from 1 again."""
        self.cut = False
        self._schedule: Schedule | None = None
        self._tracks, self._survivors = np.zeros(0, tracks.TRACK), _NOTHING
        self._last_id, self._seconds = 0, 0.0
        self._people = People(self._people_embedder) if self._people_embedder else None

    @property
    def survivors(self) -> np.ndarray:
        """(N, 4) boxes of the windows that the pre-network passed in the latest frame."""
        return corners(self._survivors)

    def update(self, image: ImageLike, seconds: float, *, rgb: bool = False) -> Faces:
        """The faces seen in the next frame, which is a uint8 grey, BGR or BGRA image shown at time `seconds`."""
        frame, elapsed = as_frame(image, rgb), self._advance(seconds)
        tracking, first = self.config.tracking, self._schedule is None
        if self._schedule is None or self._schedule.shape != frame.shape:
            self._schedule = self._begin(frame)
            self.cut, everywhere = False, True
        else:
            self.cut = self._schedule.watch(frame, elapsed)
            everywhere = self.cut or elapsed >= tracking.find_within
        # A partial search reads little of the frame, so a mipmap would cost more than all the rest.
        scene = self.cascade.scene(frame) if everywhere else Scene(Mipmap(frame), self._schedule.pyramid)

        predictions, unmatched = self._follow(scene, elapsed, self._schedule)
        if everywhere:
            found = self._search(self.cascade, scene, None)
        else:
            found = self._search(self._partial_cascade, scene, self._schedule.areas())
        if len(found) or len(unmatched):
            self._associate(frame, np.concatenate([found, unmatched]), predictions, first or self.cut)

        return self._described(self._report(frame), frame)

    def find_person(self, embedding: np.ndarray) -> int:
        """The number, as `update` gives it, of the person seen so far who matches an embedding, or 0."""
        return self._require_people().find(embedding)

    def regroup(self) -> Grouping:
        """Group the tracks so far into people afresh, with hindsight. Its numbers are not those that `update` gave."""
        people = self._require_people()
        return Grouping(people.history.values(), people.embedder.threshold)

    def _require_people(self) -> People:
        if self._people is None:
            raise ConfigError("this tracker does not tell people apart; make it with Tracker(people=True)")
        return self._people

    def _report(self, frame: np.ndarray) -> Faces:
        memory = self.config.tracking.remember_for
        report = tracks.report(self._tracks, logit_of(self.config.min_score), self._last_id, memory)
        self._last_id = report.last_id
        faces, shown = unpack(report.candidates, frame, 0.0, report.ids)
        if self._people:
            faces = self._identify(self._people, frame, faces, report.rows[shown])
        if report.any_expired:
            self._tracks = self._tracks[self._tracks["time_unseen"] <= memory]
        return faces

    def _identify(self, people: People, frame: np.ndarray, faces: Faces, rows: np.ndarray) -> Faces:
        """With person numbers, and a new ID for a track that turns out to have slid on to someone else."""
        ids = self._tracks["id"][rows]
        people.advance(ids.tolist(), self.keep_history)
        if samples := choose_samples(self._tracks, rows, self.config.tracking.identify_every):
            embeddings = people.embedder(frame, faces.landmarks[[sample.place for sample in samples]])
            for (place, row, quality), embedding in zip(samples, embeddings, strict=True):
                if people.is_someone_else(int(ids[place]), embedding, quality):
                    self._last_id += 1
                    people.split(int(ids[place]), self._last_id)
                    tracks.restart(self._tracks, row, self._last_id)
                    ids[place] = self._last_id
                people.add_sample(int(ids[place]), embedding, quality)
        return Faces(faces.boxes, faces.scores, faces.landmarks, ids, faces.angles, people=people.numbers())

    def _advance(self, seconds: float) -> float:
        if not (isinstance(seconds, float | Real) and math.isfinite(seconds)):
            raise TimestampError(f"a frame's time must be a finite number of seconds, got {seconds!r}")
        elapsed, self._seconds = float(seconds) - self._seconds, float(seconds)
        return elapsed if elapsed > 0 else _USUAL_STEP

    def _begin(self, frame: np.ndarray) -> Schedule:
        if self._schedule is not None:
            height, width, _ = self._schedule.shape
            tracks.rescale(self._tracks, frame.shape[1] / width, frame.shape[0] / height)
        return Schedule(frame, self._partial_cascade.empty_pyramid(frame), self.config.min_face, self.config.tracking)

    def _follow(self, scene: Scene, elapsed: float, schedule: Schedule) -> tuple[np.ndarray, np.ndarray]:
        """Look for each known face where it should be. Returns those predictions, and other people found in them."""
        if not len(self._tracks):
            return _NOTHING, _NOTHING
        predictions = tracks.predict(self._tracks, elapsed)
        detections, wanted = predictions, (-math.inf, math.inf)
        for module in self._refitters:
            rows, batch = _scoring_within(detections, *wanted)
            if len(rows):
                detections = _replaced(detections, rows, module.judge(scene, batch, PASS_ALL))
            wanted = _DOUBTFUL
        for module in self._user_modules:
            rows, batch = _scoring_within(detections, -math.inf, math.inf)
            detections = _replaced(detections, rows, module.judge(scene, batch, PASS_ALL))
        unmatched, lost = tracks.match_predictions(
            self._tracks, detections, appearances_of(scene.frame, detections), self.cut
        )
        if lost:
            schedule.search_around(predictions[(predictions[:, LOGIT] > tracks.UNSEEN) & ~self._tracks["visible"]])
        schedule.skip_inside(tracks.visible_detections(self._tracks))
        if self.cut:
            visible = self._tracks["visible"]
            self._tracks, predictions = self._tracks[visible], predictions[visible]
        return predictions, unmatched

    def _search(self, cascade: Cascade, scene: Scene, areas: PartialSearch | None) -> np.ndarray:
        """New faces in `areas`, or in the whole frame."""
        found = self._survivors = cascade.propose(scene, areas)
        for _, module in cascade.modules:
            if not len(found):
                break
            found = tracks.untracked(cascade.apply(module, scene, found), self._tracks)
        return found

    def _associate(self, frame: np.ndarray, found: np.ndarray, predictions: np.ndarray, new_shot: bool) -> None:
        weakest = min(logit_of(self.config.min_score), 0.0)  # any weaker could be neither reported nor followed
        _, found = _scoring_within(final_nms(tracks.untracked(found, self._tracks)), weakest, math.inf)
        if len(found):
            self._tracks = associate(self._tracks, predictions, found, appearances_of(frame, found), new_shot)


@kernel
def _scoring_within(candidates: np.ndarray, low: float, high: float) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of those rows, and the rows. NumPy takes several times as long over so few."""
    rows, batch, count = np.empty(len(candidates), np.int64), np.empty_like(candidates), 0
    for row in range(len(candidates)):
        rows[count] = row
        store(batch, count * COLUMNS, load(candidates, row * COLUMNS))
        count += low < candidates[row, LOGIT] < high
    return rows[:count], batch[:count]


@kernel
def _replaced(candidates: np.ndarray, rows: np.ndarray, batch: np.ndarray) -> np.ndarray:
    result = candidates.copy()
    for item in range(len(batch)):
        store(result, rows[item] * COLUMNS, load(batch, item * COLUMNS))
    return result
