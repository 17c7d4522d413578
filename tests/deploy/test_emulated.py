"""A gateway that was installed with no network says what this machine says."""

import subprocess
from functools import partial

import pytest
from emulate import compile_bytecode, gateway_python, system_python
from pythons import pip
from steps import ROOT, cached, run
from targets import BOOKWORM, BOOKWORM_32, TRIXIE

CPUS = ["cortex-a53", "cortex-a72", "cortex-a76"]
RUNTIMES = ["tflite", "onnx"]
SYSTEMS = [(BOOKWORM, cpu, runtime) for cpu in CPUS for runtime in RUNTIMES]
SYSTEMS += [(TRIXIE, "cortex-a76", runtime) for runtime in RUNTIMES]
SYSTEMS += [(BOOKWORM_32, "cortex-a7", "tflite")]
QUICK = "kernel or options_agree or centring or denoising or closed_form or batch"


def name_of(value):
    return getattr(value, "name", None)


def amplitudes(diagnosis):
    return [line["amplitude"] for each in diagnosis["channels"] for line in each["harmonics"]]


@pytest.fixture(scope="module")
def native(base_install, diagnose):
    return diagnose(base_install("3.11"), "-m", "edgerotor")


@pytest.mark.parametrize(("target", "cpu", "runtime"), SYSTEMS, ids=name_of)
def test_the_diagnosis_is_this_machines(target, cpu, runtime, diagnose, native):
    program = [gateway_python(target), "-m", "edgerotor"]
    emulated = diagnose(*program, options=["--runtime", runtime], env={"QEMU_CPU": cpu})
    for found, expected in zip(emulated, native, strict=True):
        assert found["verdict"] == expected["verdict"]
        assert found["probabilities"] == pytest.approx(expected["probabilities"], abs=0.02)
        assert found["rpm"] == pytest.approx(expected["rpm"], rel=1e-5)
        assert amplitudes(found) == pytest.approx(amplitudes(expected), rel=1e-3, abs=1e-5)


def install_test_tools(target, folder):
    pip(target, "install", "--target", folder, "--no-deps", "vmdpy")
    pip(target, "install", "--target", folder, "pytest", "hypothesis")
    compile_bytecode(target, folder)


@pytest.mark.parametrize(
    ("target", "cpu", "selection", "kernels"),
    [
        (BOOKWORM, "cortex-a53", "", "neon"),  # the fewest instructions, so the most to go wrong
        (BOOKWORM, "cortex-a72", QUICK, "neon"),
        (BOOKWORM, "cortex-a76", QUICK, "neon"),
        (BOOKWORM_32, "cortex-a7", QUICK, "generic"),
    ],
    ids=["cortex-a53", "cortex-a72", "cortex-a76", "armhf"],
)
def test_the_cores_tests_pass(target, cpu, selection, kernels):
    tools = cached(f"pytest-{target.name}", partial(install_test_tools, target))
    command = [gateway_python(target), "-m", "pytest", "-v", "-p", "no:cacheprovider"]
    env = {"QEMU_CPU": cpu, "PYTHONPATH": tools, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}
    tests = ["--assert=plain", "-k", selection, ROOT / "tests" / "dsp"]
    assert f"[{kernels}" in run(*command, *tests, cwd=tools, env=env)


@pytest.mark.parametrize("other", [TRIXIE, BOOKWORM_32], ids=name_of)
def test_a_bundle_refuses_another_system(other, tmp_path):
    script = gateway_python(BOOKWORM).parents[2] / "bundle" / "install.sh"
    env = {"PATH": f"{system_python(other).parent}:/usr/bin:/bin"}
    done = subprocess.run(["sh", script, tmp_path], env=env, capture_output=True, text=True)
    assert done.returncode == 2
    assert f"python3 is {other.python} {other.architecture.triplet}" in done.stderr
    assert not any(tmp_path.iterdir())
