"""Imports point down the layers of docs/architecture.md."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import hiforest

ROOT = Path(hiforest.__file__).parent
LAYERS = [
    {"atomic", "datasets", "extras", "wording"},
    {"forest"},
    {"model", "backends"},
    {"dask"},
    {"estimators", "tables", "flows", "review", "answers"},
    {"analysis"},
    {"report"},
    {"cli", "__main__", "__init__"},
]
LEVELS = {part: level for level, parts in enumerate(LAYERS) for part in parts}
WITHOUT_HEAVY_LIBRARIES = {"atomic", "datasets", "wording", "forest", "model", "tables", "flows"}
HEAVY = {"sklearn", "scipy", "pandas", "polars", "matplotlib"}


def imports(path):
    """Every name that a module imports, inside functions too, as a list of its dotted parts."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize(
    "part",
    sorted(path.stem for path in ROOT.iterdir() if path.suffix == ".py" or (path / "__init__.py").exists()),
)
def test_imports_point_down(part):
    for path in [*ROOT.glob(f"{part}.py"), *ROOT.glob(f"{part}/**/*.py")]:
        for library, *inside in imports(path):
            if library == "hiforest" and inside and inside[0] != "__version__":
                assert LEVELS.get(inside[0], LEVELS["estimators"]) <= LEVELS[part], f"{path} imports {inside}"
            assert library not in HEAVY or part not in WITHOUT_HEAVY_LIBRARIES, f"{path} imports {library}"
            assert library != "sklearn" or not any(name.startswith("_") for name in inside), f"{path}: {inside}"


def test_importing_the_package_imports_no_library():
    script = "import sys, hiforest; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_the_public_names_resolve():
    assert all(getattr(hiforest, name) and name in dir(hiforest) for name in hiforest.__all__)
    assert not hasattr(hiforest, "Forest")
