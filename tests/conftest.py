import pytest


class CheckoutAsPlainFolder:
    """The checkout has an `__init__.py`, which pytest would import under the folder's name, whatever that is."""

    def pytest_collect_directory(self, path, parent):
        return pytest.Dir.from_parent(parent, path=path) if path == parent.config.rootpath else None


def pytest_configure(config):
    config.pluginmanager.register(CheckoutAsPlainFolder())
