import json

import cv2
import numpy as np
import pytest

from facesieve.errors import DataError
from facesieve.models.datasets.coco import read_coco


def labelled(folder, *extras):
    folder.mkdir(exist_ok=True)
    annotations = [{"image_id": 0, "bbox": [10, 20, 30, 40]} | extra for extra in extras]
    images = [{"id": 0, "file_name": "a.png", "width": 64, "height": 80}]
    (folder / "labels.json").write_text(json.dumps({"images": images, "annotations": annotations}))
    return read_coco(folder)[0]


def test_descriptions_keep_to_their_faces(tmp_path):
    image = labelled(tmp_path, {"iscrowd": 1}, {}, {"embedding": [30, -40], "person": 7}, {"pose": [1, 2, 3]})
    known, turned = image.descriptions
    assert (known.face, known.pose, known.person.name) == (1, None, "7")
    assert known.embedding == pytest.approx([0.6, -0.8], abs=1e-3)
    assert turned == (2, None, (1, 2, 3), None)


def test_two_files_do_not_share_their_people(tmp_path):
    first, second = (labelled(tmp_path / name, {"embedding": [1], "person": 1}) for name in "ab")
    assert first.descriptions[0].person != second.descriptions[0].person


@pytest.mark.parametrize("label", [{"embedding": []}, {"embedding": [0, 0]}, {"embedding": "a"}, {"pose": [1, 2]}])
def test_a_bad_description_is_named(tmp_path, label):
    with pytest.raises(DataError, match=f"annotations.0.{next(iter(label))}"):
        labelled(tmp_path, label)


def test_an_image_must_have_its_labelled_size(tmp_path):
    image = labelled(tmp_path, {})
    with pytest.raises(DataError, match="cannot read"):
        image.read()
    cv2.imwrite(str(image.path), np.zeros((80, 64), np.uint8))
    assert image.read().shape == (80, 64, 3)
    cv2.imwrite(str(image.path), np.zeros((64, 80), np.uint8))
    with pytest.raises(DataError, match="80x64 when upright, but was labelled at 64x80"):
        image.read()
