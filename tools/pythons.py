"""Interpreters and virtual environments on the machine that builds."""

import shutil
import subprocess
import sys
from functools import cache, partial
from pathlib import Path

from steps import cached, run, uv
from targets import Target


@cache
def host_python(version: str) -> Path:
    """This interpreter, one on the PATH, or else conda-forge's."""
    if sys.version.startswith(f"{version}."):
        return Path(sys.executable)
    found = shutil.which(f"python{version}")
    # pyenv puts a name on the PATH for each version that it has, even those that are not in use.
    if found and subprocess.run([found, "-V"], capture_output=True).returncode == 0:
        return Path(found)
    return conda_program("python", version)


def conda_program(name: str, version: str) -> Path:
    if not shutil.which("micromamba"):
        raise RuntimeError(f"expected {name} {version} on the PATH, or micromamba to install it")
    folder = cached(f"{name}-{version}", partial(_conda_install, f"{name}={version}"))
    return folder / "env" / "bin" / name


def make_venv(folder: Path, version: str, *requirements: object) -> Path:
    """Returns the interpreter of a new environment."""
    uv("venv", "--python", host_python(version), folder)
    python = folder / "bin" / "python"
    if requirements:
        uv("pip", "install", "--python", python, *requirements)
    return python


def pip(target: Target, command: str, *arguments: object) -> None:
    """Downloads or installs for a target, under its Python version: markers are judged by that."""
    chosen = ["--python", host_python(target.python)]
    run(sys.executable, "-m", "pip", *chosen, command, *target.pip_options, *arguments)


def _conda_install(package: str, folder: Path) -> None:
    run("micromamba", "create", "--yes", "-p", folder / "env", "-c", "conda-forge", package)
