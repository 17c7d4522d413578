"""The base install works with the lowest version of each dependency that it declares."""

import platform
from importlib.metadata import distributions

from packaging.utils import canonicalize_name
from packaging.version import Version
from pythons import make_venv
from steps import ROOT, cached, run, uv
from wheels import dependencies, native_wheel, source_key

NEEDED = dependencies(platform.machine(), "3.11")
TESTS = ["io", "dsp", "pipeline", "rules", "rotor", "cli"]  # the rest are of the extras


def _install_lowest(folder):
    python = make_venv(folder / "venv", "3.11", "--resolution", "lowest-direct", *NEEDED)
    uv("pip", "install", "--python", python, native_wheel("3.11"), "pytest", "hypothesis", "vmdpy")


def test_the_base_install_on_its_lowest_versions(tmp_path):
    venv = cached("lowest", _install_lowest, source_key()) / "venv"
    sites = [str(site) for site in venv.glob("lib/*/site-packages")]
    found = {canonicalize_name(one.name): Version(one.version) for one in distributions(path=sites)}
    for needed in NEEDED:
        (floor,) = (Version(one.version) for one in needed.specifier if one.operator == ">=")
        assert found[canonicalize_name(needed.name)].release[:2] == floor.release[:2], needed
    tests = [ROOT / "tests" / name for name in TESTS]
    options = ["-q", "-p", "no:cacheprovider", "-W", "ignore::DeprecationWarning"]
    options += ["-k", "not onnx and not both_runtimes"]
    run(venv / "bin" / "pytest", *options, *tests, cwd=tmp_path, env={"PYTHONPATH": ""})
