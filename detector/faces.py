"""What a detector or tracker returns."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, overload

import numpy as np

_MOST_FACES_PRINTED = 20


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Face:
    """One row of `Faces`, with its fields in the same order. It unpacks as `box, score, landmarks, id`."""

    box: np.ndarray
    score: float
    landmarks: np.ndarray
    id: int | None = None
    angle: float | None = None
    pose: np.ndarray | None = None
    embedding: np.ndarray | None = None
    person: int | None = None

    def __iter__(self) -> Iterator[Any]:
        return iter((self.box, self.score, self.landmarks, self.id))

    def __eq__(self, other: object) -> bool:
        return _same_values(self, other) if isinstance(other, Face) else NotImplemented

    def __repr__(self) -> str:
        shown = {name: value for name, value in _as_dict(self).items() if name != "landmarks"}
        if self.angle is not None:
            shown["angle"] = round(self.angle, 1)
        return f"Face({', '.join(f'{name}={value}' for name, value in shown.items())})"


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Faces:
    """The faces in one frame, as read-only arrays in the frame's pixels.

    A number as an index gives one `Face`. A slice, a boolean mask or an array of numbers gives `Faces` again.

    Attributes:
        boxes: (N, 4) x1, y1, x2, y2, clipped to the frame.
        scores: (N,) from 0 to 1.
        landmarks: (N, 5, 2) the eyes, the nose tip and the mouth corners, left in the image first.
        ids: (N,) from a tracker, and None from a detector.
        angles: (N,) roll in degrees.
        poses: (N, 3) yaw, pitch and roll in degrees, if they were asked for.
        embeddings: (N, D) of length 1, if they were asked for.
        people: (N,) from 1, and 0 until known, if they were asked for.
    """

    boxes: np.ndarray
    scores: np.ndarray
    landmarks: np.ndarray
    ids: np.ndarray | None = None
    angles: np.ndarray | None = None
    poses: np.ndarray | None = None
    embeddings: np.ndarray | None = None
    people: np.ndarray | None = None

    def __post_init__(self) -> None:
        for array in _arrays_of(self):
            if array is not None:
                array.setflags(write=False)

    def __len__(self) -> int:
        return len(self.boxes)

    @overload
    def __getitem__(self, index: int | np.integer) -> Face: ...

    @overload
    def __getitem__(self, index: slice | np.ndarray | Sequence[int]) -> "Faces": ...

    def __getitem__(self, index: Any) -> "Face | Faces":
        if isinstance(index, int | np.integer):
            return self._face(int(index))
        rows = index if isinstance(index, slice) else self._rows(index)
        chosen: list[Any] = [None if array is None else array[rows] for array in _arrays_of(self)]
        return Faces(*chosen)

    def __iter__(self) -> Iterator[Face]:
        return map(self._face, range(len(self)))

    def __eq__(self, other: object) -> bool:
        return _same_values(self, other) if isinstance(other, Faces) else NotImplemented

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy goes through the constructor, so that its arrays are read-only too."""
        return Faces, _arrays_of(self)

    def __repr__(self) -> str:
        lines = [f"    {face},\n" for face in self[:_MOST_FACES_PRINTED]]
        if len(self) > len(lines):
            lines.append(f"    ... and {len(self) - len(lines)} more\n")
        return f"Faces([\n{''.join(lines)}])" if lines else "Faces([])"

    def to_dicts(self) -> list[dict[str, Any]]:
        """Each face in plain, rounded numbers, as a JSON track file has it."""
        return [_as_dict(face) for face in self]

    def _face(self, row: int) -> Face:
        if not -len(self) <= row < len(self):
            raise IndexError(f"there is no face {row} among {len(self)}")
        return Face(*(_element(array, row) for array in _arrays_of(self)))

    def _rows(self, index: object) -> np.ndarray:
        rows = np.asarray(index)
        if isinstance(index, tuple) or rows.ndim != 1 or (rows.size and rows.dtype.kind not in "biu"):
            raise TypeError("faces are chosen by a number, a slice, a boolean mask or a list of numbers")
        if rows.dtype == bool and len(rows) != len(self):
            raise IndexError(f"the mask has {len(rows)} values for {len(self)} faces")
        return rows if rows.size else rows.astype(int)


_arrays_of = operator.attrgetter(*(field.name for field in fields(Faces)))


def _element(array: np.ndarray | None, row: int) -> Any:
    """A row of an array, or a plain Python number where the array has one for each face."""
    if array is None:
        return None
    return array.item(row) if array.ndim == 1 else array[row]


def _same_values(one: Face | Faces, other: Face | Faces) -> bool:
    return all(np.array_equal(getattr(one, field.name), getattr(other, field.name)) for field in fields(one))


def _as_dict(face: Face) -> dict[str, Any]:
    entries = {
        "id": face.id,
        "box": _tenths(face.box),
        "score": round(face.score, 3),
        "landmarks": _tenths(face.landmarks),
        "person": face.person,
        "pose": None if face.pose is None else _tenths(face.pose),
    }
    return {name: value for name, value in entries.items() if value is not None}


def _tenths(values: np.ndarray) -> list[Any]:
    return values.astype(float).round(1).tolist()
