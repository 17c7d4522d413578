"""Reading text against pandas, and memory against length, each as a whole process.

The longest files take 900 MB of disk.
"""

import subprocess
import sys

import nptdms
import numpy as np
import pytest
import soundfile

RATE_HZ = 20_000
SECOND = np.random.default_rng(0).normal(size=(RATE_HZ, 3)).astype(np.float32)
READERS = {
    "edgerotor": "import sys, edgerotor; edgerotor.read(sys.argv[1])",
    "pandas": "import sys, pandas; pandas.read_csv(sys.argv[1])",
}
# A child's ru_maxrss starts at its parent's, so the child reports its own high-water mark.
STREAM = """
import re, sys
from edgerotor.io import open_stream
with open_stream(sys.argv[1], raw="3xfloat32" if sys.argv[1].endswith("raw") else None) as stream:
    samples = sum(block.samples.shape[1] for block in stream.blocks)
print(samples, re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1])
"""


def write_csv(path, seconds):
    rows = [f".{5 * at:05},{x:.6f},{y:.6f},{z:.6f}\n" for at, (x, y, z) in enumerate(SECOND)]
    with path.open("w") as file:
        file.write("time,x,y,z\n")
        for second in range(seconds):
            file.write(str(second).join(["", *rows]))


def write_wav(path, seconds):
    with soundfile.SoundFile(path, "w", RATE_HZ, 3, "FLOAT") as file:
        for _ in range(seconds):
            file.write(SECOND)


def write_tdms(path, seconds):
    with nptdms.TdmsWriter(str(path)) as file:
        for _ in range(seconds):
            pairs = zip("xyz", SECOND.T.copy(), strict=True)
            file.write_segment([nptdms.ChannelObject("run", *pair) for pair in pairs])


def write_raw(path, seconds):
    with path.open("ab") as file:
        for _ in range(seconds):
            file.write(SECOND.data)


def write_npy(path, seconds):
    header = {"descr": "<f4", "fortran_order": False, "shape": (seconds * RATE_HZ, 3)}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
    write_raw(path, seconds)


def python(code, path):
    return subprocess.check_output([sys.executable, "-c", code, path], text=True)


@pytest.fixture(scope="module", params=[10, 600], ids="{}s".format)
def csv_file(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / f"{request.param}s.csv"
    write_csv(path, request.param)
    yield path
    path.unlink()


@pytest.mark.parametrize("reader", READERS)
def test_text(timed, csv_file, reader):
    timed("text", csv_file.stem, reader, lambda: python(READERS[reader], csv_file), rounds=3)


@pytest.mark.parametrize(
    ("write", "seconds"),
    [(write_csv, 600), (write_wav, 3600), (write_tdms, 3600), (write_npy, 3600), (write_raw, 3600)],
)
def test_memory(tmp_path, write, seconds):
    path = tmp_path / write.__name__.replace("_", ".")
    write(path, seconds)
    samples, peak_kb = map(int, python(STREAM, path).split())
    path.unlink()
    print(f"\n{path.suffix}, {seconds} s: {peak_kb / 1000:.0f} MB")
    assert samples == seconds * RATE_HZ
    assert peak_kb < 70_000
