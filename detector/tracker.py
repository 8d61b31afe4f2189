"""Follows faces through video, and spreads the search for new ones over several frames."""

import math
from typing import Any

import numpy as np

from ..errors import ConfigError
from .cascade.candidates import COLUMNS, LOGIT, corners
from .cascade.cascade import Cascade, PartialSearch
from .cascade.mipmap import Mipmap, build_mipmap
from .cascade.modules import Scene
from .cascade.thresholds import logit_of
from .descriptors import Embedder
from .detector import FaceFinder
from .faces import Faces
from .frames import ImageLike, as_frame
from .results import unpack
from .tracking import tracks
from .tracking.appearance import appearances_of
from .tracking.association import associate, match_predictions, untracked
from .tracking.clock import Clock
from .tracking.cuts import Transition
from .tracking.grouping import Grouping
from .tracking.people import People, Verdict
from .tracking.refitting import Refitter, scoring_within
from .tracking.sampling import Sample, choose_samples, sample_again_soon
from .tracking.schedule import Schedule
from .user_module import UserModule

_PLAIN_LOGIT = 2.5  # a face that is this plain when it is found could have been found sooner
_NOTHING = np.empty((0, COLUMNS), np.float32)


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
        # A search that comes by again and again can be thinner.
        self._thin_cascade = self.cascade.thinned(tracking.levels_per_octave, tracking.pass_share)
        self._lenient_cascade = (
            self.cascade.thinned(tracking.levels_per_octave, 1) if tracking.find_within else self.cascade
        )
        self._refit = Refitter(self.cascade, [each for _, each in self.cascade.modules if isinstance(each, UserModule)])
        self.reset()

    def reset(self) -> None:
        """Forget every face and frame. IDs count from 1 again."""
        self.cut = False
        self._schedule: Schedule | None = None
        self._tracks, self._survivors = np.zeros(0, tracks.TRACK), _NOTHING
        self._last_id, self._clock = 0, Clock()
        embedder = self._people_embedder
        self._people = People(embedder.size, embedder.threshold) if embedder else None

    @property
    def survivors(self) -> np.ndarray:
        """(N, 4) boxes of the windows that the pre-network passed in the latest frame."""
        return corners(self._survivors)

    def update(self, image: ImageLike, seconds: float, *, rgb: bool = False) -> Faces:
        """The faces seen in the next frame, which is a uint8 grey, BGR or BGRA image shown at time `seconds`."""
        frame, step = as_frame(image, rgb), self._clock.advance(seconds)
        first = self._schedule is None
        if self._schedule is None or self._schedule.shape != frame.shape:
            self._schedule, transition = self._begin(frame), Transition.NONE
        else:
            transition = self._schedule.advance(frame, step.given)
        schedule, self.cut = self._schedule, transition in (Transition.CUT, Transition.DISSOLVE)
        if self._people:
            self._people.advance(step.believed, transition, schedule.cuts.dissolves.length)

        scene = self._scene(frame, schedule)
        predictions, unmatched = self._follow(scene, step.believed, transition, schedule)
        if schedule.everywhere:
            found = self._search(self.cascade, scene, None)
        else:
            cascade = self._lenient_cascade if schedule.lenient else self._thin_cascade
            found = self._search(cascade, scene, schedule.areas())
        if len(found) or len(unmatched):
            prior = 0.0 if first or self.cut or schedule.settled else tracks.NEW_TRACK_PRIOR
            schedule.note_found(self._associate(frame, np.concatenate([found, unmatched]), predictions, prior))
        schedule.note_load(len(self._survivors))
        return self._described(self._report(frame), frame)

    def find_person(self, embedding: np.ndarray) -> int:
        """The number, as `update` gives it, of the person seen so far who matches an embedding, or 0."""
        return self._require_people().find(embedding)

    def regroup(self) -> Grouping:
        """Group the tracks so far into people afresh, with hindsight. Its numbers are not those that `update` gave."""
        people = self._require_people()
        return Grouping(people.history.values(), people.threshold)

    def _require_people(self) -> People:
        if self._people is None:
            raise ConfigError("this tracker does not tell people apart; make it with Tracker(people=True)")
        return self._people

    def _report(self, frame: np.ndarray) -> Faces:
        floor, memory = logit_of(self.config.min_score), self.config.tracking.remember_for
        report = tracks.report(self._tracks, floor, self._last_id, memory)
        self._last_id = report.last_id
        faces, shown = unpack(report.candidates, frame, 0.0, report.ids)
        if self._people and self._people_embedder:
            faces = self._identify(self._people, self._people_embedder, frame, faces, report.rows[shown])
        if report.any_expired:
            self._tracks = self._tracks[~self._tracks["expired"]]
        return faces

    def _identify(self, people: People, embedder: Embedder, frame: np.ndarray, faces: Faces, rows: np.ndarray) -> Faces:
        """With person numbers, and a new ID for a track that turns out to have slid on to someone else."""
        ids = self._tracks["id"][rows]
        people.show(ids.tolist(), self.keep_history)
        height, width, _ = frame.shape
        if samples := choose_samples(self._tracks, rows, width, height, self.config.tracking.identify_every):
            embeddings = embedder(frame, faces.landmarks[[sample.place for sample in samples]])
            for sample, embedding in zip(samples, embeddings, strict=True):
                self._take_sample(people, sample, embedding)
            ids = self._tracks["id"][rows]
        return Faces(faces.boxes, faces.scores, faces.landmarks, ids, faces.angles, people=people.numbers())

    def _take_sample(self, people: People, sample: Sample, embedding: np.ndarray) -> None:
        track_id = int(self._tracks["id"][sample.row])
        verdict = people.judge(track_id, embedding, sample.quality)
        if verdict is Verdict.SUSPECT:
            return sample_again_soon(self._tracks, sample.row)
        if verdict is Verdict.SOMEONE_ELSE:
            self._last_id += 1
            people.split(track_id, self._last_id)
            tracks.restart(self._tracks, sample.row, self._last_id)
            track_id = self._last_id
        people.add_sample(track_id, embedding, sample.quality)

    def _begin(self, frame: np.ndarray) -> Schedule:
        if self._schedule is not None:
            height, width, _ = self._schedule.shape
            tracks.rescale(self._tracks, frame.shape[1] / width, frame.shape[0] / height)
        return Schedule(frame, self._lenient_cascade.empty_pyramid(frame), self.config)

    def _scene(self, frame: np.ndarray, schedule: Schedule) -> Scene:
        if schedule.everywhere:
            return self.cascade.scene(frame)
        # A thin search reads little of the frame, so a mipmap would cost more than all the rest.
        return Scene(Mipmap(frame) if self.config.tracking.find_within else build_mipmap(frame), schedule.pyramid)

    def _follow(
        self, scene: Scene, elapsed: float, transition: Transition, schedule: Schedule
    ) -> tuple[np.ndarray, np.ndarray]:
        """Look for each known face where it should be. Returns those places, and other people found in them."""
        if transition is not Transition.NONE:
            self._tracks = tracks.pass_through(self._tracks, transition)
        if not len(self._tracks):
            return _NOTHING, _NOTHING
        predictions = tracks.predict(self._tracks, elapsed)
        detections = self._refit(scene, predictions)
        unmatched, lost = match_predictions(self._tracks, detections, appearances_of(scene.frame, detections))
        if lost:
            schedule.search_around(predictions[(predictions[:, LOGIT] > tracks.UNSEEN) & ~self._tracks["visible"]])
        schedule.skip_inside(tracks.visible_detections(self._tracks))
        return predictions, unmatched

    def _search(self, cascade: Cascade, scene: Scene, areas: PartialSearch | None) -> np.ndarray:
        """New faces in `areas`, or in the whole frame."""
        found = self._survivors = cascade.propose(scene, areas) if areas is None or len(areas.scanned) else _NOTHING
        if not len(found):
            return found
        known = tracks.visible_detections(self._tracks)
        for _, module in cascade.modules:
            found = cascade.apply(module, scene, found)
            if not len(found) or (len(known) and not len(found := untracked(found, known))):
                break
        return found

    def _associate(self, frame: np.ndarray, found: np.ndarray, predictions: np.ndarray, prior: float) -> int:
        """Give the faces that the search found to tracks, old or new, and count those that were plain."""
        known = tracks.visible_detections(self._tracks)
        weakest = min(logit_of(self.config.min_score), 0.0)  # any weaker could be neither reported nor followed
        _, found = scoring_within(self.cascade.finish(frame, untracked(found, known), known), weakest, math.inf)
        if not len(found):
            return 0
        self._tracks = associate(self._tracks, predictions, found, appearances_of(frame, found), prior)
        return len(scoring_within(found, _PLAIN_LOGIT, math.inf)[0])
