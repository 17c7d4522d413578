import json
from functools import partial

import pytest
from pythons import make_venv
from steps import cached, run
from wheels import native_wheel, source_key

from edgerotor.examples import HEALTHY


@pytest.fixture(scope="session")
def base_install():
    """Gives the interpreter of an environment with this machine's wheel in it, and no extra."""

    def python(version):
        make = partial(_install_wheel, version)
        return cached(f"base-{version}", make, source_key()) / "venv" / "bin" / "python"

    return python


def _install_wheel(version, folder):
    make_venv(folder / "venv", version, native_wheel(version))


@pytest.fixture(scope="session")
def diagnose(tmp_path_factory):
    """Gives what a program says of the healthy example and of the cracked one."""
    elsewhere = tmp_path_factory.mktemp("elsewhere")

    def diagnoses(*program, options=(), env=None):
        arguments = ["diagnose", HEALTHY, "--example", "--json", *options]
        lines = run(*program, *arguments, cwd=elsewhere, env=env).splitlines()
        return [json.loads(line) for line in lines]

    return diagnoses
