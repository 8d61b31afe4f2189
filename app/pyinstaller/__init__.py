"""Hooks that let PyInstaller bundle a program that uses facesieve. It finds them through an entry point."""

from pathlib import Path


def hook_dirs() -> list[str]:
    return [str(Path(__file__).parent)]
