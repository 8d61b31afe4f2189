"""The folders show the design: imports run one way, and every folder is packaged."""

import ast
import configparser
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
TOP_FOLDERS = ("app", "configs", "detector", "models")
SOURCES = sorted(path.relative_to(ROOT) for folder in TOP_FOLDERS for path in (ROOT / folder).rglob("*.py"))

# What each folder may import, beside itself and `errors`. The longest name that fits a file is its rule.
MAY_IMPORT = {
    "errors": [],
    "configs": [],
    "detector": ["configs"],
    "detector.simd": [],
    "detector.nn": ["detector.simd"],
    "detector.cascade": ["configs", "detector.nn", "detector.simd"],
    "detector.tracking": ["configs", "detector.cascade", "detector.nn", "detector.simd"],
    "models": ["configs", "detector"],
    "app": ["configs", "detector", "models"],
}


def module_of(path):
    return ".".join(path.with_suffix("").parts)


def lies_in(module, folder):
    return f"{module}.".startswith(f"{folder}.")


def imports(path):
    """(whether it is relative, the full name) for every import in a file, those inside functions too."""
    package = ".".join(("facesieve", *path.parent.parts))
    for node in ast.walk(ast.parse((ROOT / path).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from ((False, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            yield from ((node.level > 0, f"{origin}.{alias.name}") for alias in node.names)


def own_imports(path):
    return [name.removeprefix("facesieve.") for _, name in imports(path) if lies_in(name, "facesieve")]


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_imports_run_one_way(folder):
    def rule_for(path):
        return max((name for name in MAY_IMPORT if lies_in(module_of(path), name)), key=len)

    files = [path for path in (*SOURCES, Path("errors.py")) if rule_for(path) == folder]
    allowed = [folder, "errors", *MAY_IMPORT[folder]]
    # The command line also uses the public names, as any program would.
    wrong = [
        f"{path} imports {name}"
        for path in files
        for name in own_imports(path)
        if not any(lies_in(name, each) for each in allowed) and not (folder == "app" and "." not in name)
    ]
    assert files and not wrong


def test_evaluation_does_not_import_training():
    files = [path for path in SOURCES if module_of(path).startswith(("app.evaluation", "models.datasets"))]
    assert files and not [name for path in files for name in own_imports(path) if lies_in(name, "models.training")]


def test_imports_inside_the_package_are_relative():
    absolute = [(path, name) for path in SOURCES for relative, name in imports(path) if not relative]
    assert not [f"{path} imports {name}" for path, name in absolute if lies_in(name, "facesieve")]


@pytest.fixture(scope="module")
def setup():
    parser = configparser.ConfigParser()
    parser.read(ROOT / "setup.cfg")
    return parser


def test_every_package_is_installed(setup):
    folders = {".".join(("facesieve", *path.parent.parts)) for path in SOURCES}
    assert set(setup["options"]["packages"].split()) == {"facesieve", *folders}
    assert all((ROOT / path.parent / "__init__.py").exists() for path in SOURCES)


def test_every_data_file_is_installed(setup):
    installed = {
        path
        for package, patterns in setup["options.package_data"].items()
        for pattern in patterns.replace(",", " ").split()
        for path in ROOT.joinpath(*package.split(".")[1:]).glob(pattern)
    }
    files = {path for folder in TOP_FOLDERS for path in (ROOT / folder).rglob("[!.]*.*")}
    assert {path for path in files if path.suffix != ".py" and "__pycache__" not in path.parts} <= installed


def test_the_top_folder_holds_no_other_module():
    """The checkout is the package, so any would be installed."""
    assert {path.name for path in ROOT.glob("*.py")} == {"__init__.py", "errors.py"}
