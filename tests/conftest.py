import sys

import pytest


class CheckoutAsPlainFolder:
    """The checkout has an `__init__.py`, which pytest would import under the folder's name, whatever that is."""

    def pytest_collect_directory(self, path, parent):
        return pytest.Dir.from_parent(parent, path=path) if path == parent.config.rootpath else None


def pytest_configure(config):
    config.pluginmanager.register(CheckoutAsPlainFolder())


@pytest.fixture(autouse=True)
def _no_desktop(monkeypatch):
    """On Linux, tests unset DISPLAY. Other systems always have a desktop, where a window would wait for a key."""
    if sys.platform != "linux":
        from facesieve.app.errors import WindowError

        def refuse(*_):
            raise WindowError("there is no display")

        monkeypatch.setattr("facesieve.app.outputs.window.Window", refuse)
