import pytest

from facesieve import Detector


@pytest.fixture(scope="session")
def detector():
    return Detector()
