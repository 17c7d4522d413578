"""Builds the sdist, and wheels from it for this machine or for a gateway."""

import hashlib
import shutil
import tempfile
import tomllib
from functools import cache
from pathlib import Path

from packaging.requirements import Requirement
from pythons import make_venv
from steps import ROOT, cached, run, uv
from sysroot import sysroot
from targets import Target

_NOT_PACKAGED = ("benchmarks", "docs", "tests", "tools", ".github")


@cache
def source_key() -> str:
    """A digest of everything that goes into the package."""
    digest = hashlib.sha256()
    for name, content in _sources().items():
        digest.update(name.encode() + hashlib.sha256(content).digest())
    return digest.hexdigest()


def dependencies(machine: str, version: str) -> list[Requirement]:
    """What the base install asks for on a system, with the markers settled."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    system = {"platform_machine": machine, "python_version": version}
    return [
        Requirement(f"{each.name}{each.specifier}")
        for each in map(Requirement, project["dependencies"])
        if not each.marker or each.marker.evaluate(system)
    ]


def sdist() -> Path:
    return _only_file(cached("sdist", _make_sdist, source_key()))


def native_wheel(version: str) -> Path:
    def make(folder: Path) -> None:
        build_wheel(sdist(), folder, version)

    return _only_file(cached(f"wheel-{version}", make, source_key()))


def cross_wheel(target: Target) -> Path:
    def make(folder: Path) -> None:
        build_wheel(sdist(), folder, target.python, target)

    return _only_file(cached(f"wheel-{target.name}", make, source_key()))


def build_wheel(
    archive: Path, output: Path, version: str, target: Target | None = None, **env: str
) -> None:
    """Builds any project's sdist by its own backend, so with its own compiler flags."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        run("tar", "-xf", archive, "-C", scratch)
        source = _only_file(scratch)
        system = tomllib.loads((source / "pyproject.toml").read_text())["build-system"]
        # An isolated build would fetch the target's Cython, which cannot run here.
        python = make_venv(scratch / "venv", version, "build", *system["requires"])
        env |= _cross_environment(target, scratch / "config") if target else {}
        run(python, "-m", "build", "--wheel", "--no-isolation", "-o", output, cwd=source, env=env)


def _cross_environment(target: Target, folder: Path) -> dict[str, str]:
    """Makes setuptools take its compiler, flags and file names from the target's Python."""
    usr, python = sysroot(target) / "usr", f"python{target.python}"
    module = f"_sysconfigdata__{target.architecture.triplet}"
    folder.mkdir()
    shutil.copy(usr / "lib" / python / f"{module}.py", folder)
    return {
        "PYTHONPATH": str(folder),
        "_PYTHON_SYSCONFIGDATA_NAME": module,
        "_PYTHON_HOST_PLATFORM": f"linux-{target.architecture.machine}",
        "CPPFLAGS": f"-I'{usr}/include/{python}' -idirafter '{usr}/include'",
    }


@cache
def _sources() -> dict[str, bytes]:
    excluded = [f":!{folder}" for folder in _NOT_PACKAGED]
    listing = run("git", "ls-files", "-zco", "--exclude-standard", "--", *excluded, cwd=ROOT)
    names = sorted(name for name in listing.split("\0") if (ROOT / name).is_file())
    return {name: (ROOT / name).read_bytes() for name in names}


def _make_sdist(output: Path) -> None:
    """From a copy: in the checkout, setuptools adds every file that an earlier build listed."""
    with tempfile.TemporaryDirectory() as scratch:
        for name, content in _sources().items():
            Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, name).write_bytes(content)
        uv("build", "--sdist", "--no-create-gitignore", "--out-dir", output, scratch)


def _only_file(folder: Path) -> Path:
    (path,) = folder.iterdir()
    return path
