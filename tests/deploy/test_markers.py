"""Each system is asked for the runtime that has wheels for it."""

import pytest
from wheels import dependencies


@pytest.mark.parametrize(
    ("machine", "python", "runtimes"),
    [
        ("x86_64", "3.11", {"ai-edge-litert"}),
        ("aarch64", "3.11", {"ai-edge-litert"}),
        ("aarch64", "3.13", {"ai-edge-litert"}),
        ("arm64", "3.13", {"ai-edge-litert"}),  # macOS
        ("armv7l", "3.11", {"tflite-runtime"}),
        ("armv8l", "3.11", {"tflite-runtime"}),  # a 64-bit kernel, under linux32
        ("armv7l", "3.13", set()),  # tflite-runtime ended with Python 3.11
    ],
)
def test_the_runtime_and_its_numpy(machine, python, runtimes):
    chosen = dependencies(machine, python)
    assert {each.name for each in chosen} & {"ai-edge-litert", "tflite-runtime"} == runtimes
    numpy_2_allowed = all("2.3" in each.specifier for each in chosen if each.name == "numpy")
    assert numpy_2_allowed == ("tflite-runtime" not in runtimes)
