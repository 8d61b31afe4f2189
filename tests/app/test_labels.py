"""Label files as the labelling tools export them."""

import json
from pathlib import Path

import pytest

from facesieve.app.evaluation.mot import labels_beside, read_mot
from facesieve.errors import DataError
from facesieve.models.datasets.coco import read_coco

FACE = {"id": 0, "image_id": 0, "category_id": 1, "bbox": [10, 20, 30.5, 40], "segmentation": [], "iscrowd": 0}


def write(path, text=""):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(text.encode())
    return Path(path)


def coco(*annotations, names=("faces-project", "face"), file_name="a.jpg"):
    images = [{"id": 0, "file_name": file_name, "width": 64, "height": 80, "license": 0, "date_captured": 0}]
    categories = [{"id": number, "name": name, "supercategory": ""} for number, name in enumerate(names)]
    return json.dumps({"info": {}, "categories": categories, "images": images, "annotations": annotations or [FACE]})


@pytest.mark.parametrize(
    ("labels", "image", "text"),
    [
        ("_annotations.coco.json", "a.jpg", coco()),
        ("_annotations.coco.json", "a.jpg", coco(FACE | {"bbox": [10, 20, "30.50", "40.00"]})),
        ("annotations/instances_default.json", "images/default/a.jpg", coco(FACE | {"attributes": {"occluded": True}})),
        ("result.json", "images/a.jpg", coco(file_name="images/a.jpg")),
        ("annotations/instances_Test.json", "images/Test/a.jpg", coco()),
        ("annotations/instances_default.json", "images/a.jpg", coco()),
        ("annotations/person_keypoints_default.json", "images/default/a.jpg", coco()),
        ("annotations/instances_val2017.json", "val2017/a.jpg", coco()),
        ("labels.json", "day/a.jpg", "\ufeff" + coco(FACE | {"image_id": "0"}, file_name="day\\a.jpg")),
    ],
)
def test_coco_exports_load_by_folder_or_by_file(labels, image, text):
    file, picture = write(f"set/{labels}", text), write(f"set/{image}")
    for data in (Path("set"), file):
        (loaded,) = read_coco(data)
        assert loaded.path.samefile(picture)
        assert (loaded.boxes.tolist(), loaded.size) == ([[10, 20, 40.5, 60]], (64, 80))


def test_other_categories_are_not_faces():
    car = FACE | {"category_id": 0, "bbox": [0, 0, 5, 5]}
    file = write("labels.json", coco(FACE, car, car | {"iscrowd": 1}, names=("car", "Face")))
    (faces,), (both,) = read_coco(file), read_coco(file, ["car", "Face"])
    assert (len(faces.boxes), len(faces.ignored), len(both.boxes), len(both.ignored)) == (1, 0, 2, 1)
    with pytest.raises(DataError, match="no boxes of category 'cat'; choose from 'Face', 'car'"):
        read_coco(file, ["cat"])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"train/_annotations.coco.json": coco(), "valid/_annotations.coco.json": coco()}, "choose from train, valid"),
        ({"annotations/instances_a.json": coco(), "annotations/instances_b.json": coco()}, "several label files"),
        ({"labels.json": coco()[:-9]}, "labels.json: .*Invalid JSON"),
        ({"labels.json": coco(FACE | {"bbox": [1, 2, -3, 4]})}, "annotations.0.bbox.2"),
        ({"labels.json": coco(FACE | {"bbox": [0.1, 0.2, 0.3, 0.4]})}, "fractions of the image"),
        ({"labels.json": coco(FACE | {"image_id": 5})}, "image 5, which is not listed"),
        ({"labels.json": coco(FACE, FACE | {"category_id": 0}, names=("mask", "bare"))}, "categories 'bare', 'mask'"),
    ],
)
def test_broken_coco_is_named_with_its_cause(files, message):
    for path, text in files.items():
        write(path, text)
    with pytest.raises(DataError, match=message):
        read_coco(Path())


@pytest.mark.parametrize(
    "text",
    [
        "2,7,10,20,30.5,40,1,1,0.86",
        "2,7,10,20,30.5,40",
        "2,7,10,20,30.5,40,1,-4.2,3.3,0",
        "\ufeff# frame, id\r\n\r\n2, 7, 10, 20, 30.5, 40, 1, 1, 1,\r\n",
        "2.0;7.0;10;20;30.5;40;1;1;1",
        "2\t7\t10\t20\t30.5\t40",
        " 2  7 10 20 3.05e1 40",
    ],
)
def test_mot_labels_load(text):
    ((index, frame),) = read_mot(write("gt.txt", text)).items()
    assert (index, frame.ids.tolist(), frame.boxes.tolist()) == (1, [7], [[10, 20, 40.5, 60]])


def test_a_cvat_export_is_found_and_its_classes_are_named():
    write("gt/labels.txt", "car\nface\n")
    write("gt/gt.txt", "1,1,0,0,5,5,1,1,1.0\n1,2,0,0,6,6,1,2,1.0\n1,3,0,0,7,7,0,2,1.0\n")
    frame = read_mot(labels_beside(Path("talk.mp4")))[0]
    assert (frame.ids.tolist(), frame.ignored.tolist()) == ([2], [[0, 0, 7, 7]])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0,1,0,0,5,5", "bad value '0' for frame"),
        ("1,1,0,0,5,5", "ID 1 is in frame 1 twice"),
        ("2,-1,0,0,5,5", "the box has no track ID"),
        ("2,1,0,0,5", "expected frame,id"),
        ("2;1;0,5;0;5;5", "bad value '0,5' for left"),
        ("2,1,0,0,nan,5", "bad value 'nan' for width"),
    ],
)
def test_broken_mot_is_named_with_its_line(line, message):
    with pytest.raises(DataError, match=f"gt.txt, line 2: {message}"):
        read_mot(write("gt.txt", f"1,1,0,0,5,5\n{line}\n"))
