"""The core against the public packages that do the same work."""

import ctypes
import os
import subprocess
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import fast_vmdpy
import numpy as np
import ppca
import pysdkit
import pytest
import vmdpy
import vmdrs_py
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.decomposition import PCA

import edgerotor
from benchmarks.speed.inputs import shaft, sweep

SWEEPS = 499  # vmdpy and vmdrs-py run exactly so many at a tolerance of zero, and have no other cap
SHORT = {
    f"{name}, n = {n:,}": x
    for n in (1024, 2048)
    for name, x in (("shaft", shaft(n, -4)[1]), ("sweep", sweep(n)))
}
ODD = {f"n = {n:,}": shaft(n, 0)[1] for n in (1023, 2053, 200_000, 200_003)}
VMD_PEERS = {
    "fast-vmdpy": lambda x: fast_vmdpy.VMD(x, 1e4, 0, 10, False, 1, 0, use_numba=True),
    "vmdrs-py": lambda x: vmdrs_py.VMD(x, 1e4, 0, 10, 0, 1, 0),
    "PySDKit": lambda x: pysdkit.VMD(1e4, 10, 0, tol=0, store_history=False).fit_transform(x),
    "vmdpy": lambda x: vmdpy.VMD(x, 1e4, 0, 10, 0, 1, 0),
}


def our_vmd(x):
    return edgerotor.vmd(x, tol=0, max_iter=SWEEPS)


def their_denoise(x):
    modes = fast_vmdpy.VMD(x, 1e4, 0, 10, False, 1, 1e-7, use_numba=True)[0]
    pca = PCA(1, svd_solver="covariance_eigh")
    return pca.inverse_transform(pca.fit_transform(modes.T)).sum(axis=1)


@pytest.mark.parametrize("case", SHORT)
def test_vmd(timed, variant, case):
    x = SHORT[case]
    timed("vmd", case, f"edgerotor {variant}", lambda: our_vmd(x), bins=len(x) * 10 * SWEEPS)


@pytest.mark.parametrize("peer", VMD_PEERS)
@pytest.mark.parametrize("case", SHORT)
def test_vmd_peer(timed, peer, case):
    timed("vmd", case, peer, lambda: VMD_PEERS[peer](SHORT[case]), rounds=2)


@pytest.mark.parametrize("case", ODD)
def test_vmd_of_any_length(timed, case):
    our_vmd(ODD[case])
    tracemalloc.start()
    size = our_vmd(ODD[case]).modes.nbytes
    memory = tracemalloc.get_traced_memory()[1] / size
    tracemalloc.stop()
    timed("vmd of any length", case, "edgerotor", lambda: our_vmd(ODD[case]), memory=memory)


@pytest.mark.parametrize("case", ODD)
def test_vmd_peer_of_any_length(timed, case):
    """The fastest peer at 2,048. vmdpy's history would take 32 GB at 200,000."""
    VMD_PEERS["fast-vmdpy"](ODD[case][:64])
    rounds = 3 if len(ODD[case]) < 10_000 else 1
    timed(
        "vmd of any length", case, "fast-vmdpy", lambda: VMD_PEERS["fast-vmdpy"](ODD[case]), rounds
    )


DENOISERS = {
    "edgerotor batch": edgerotor.denoise,
    "edgerotor one by one": lambda rows: [*map(edgerotor.denoise, rows)],
    "fast-vmdpy and PCA": lambda rows: [*map(their_denoise, rows)],
}


@pytest.mark.parametrize("who", DENOISERS)
@pytest.mark.parametrize(("n", "snr_db"), [(1024, -10), (1024, 6), (2048, -6), (2048, 0)])
def test_denoise(timed, who, n, snr_db):
    clean, noisy = shaft(n, snr_db, seed=1, count=24)
    errors = np.array(DENOISERS[who](noisy)) - clean
    out_db = float(np.mean(10 * np.log10(clean.var(axis=1) / np.mean(errors**2, axis=1))))
    rounds = None if who.startswith("edgerotor") else 1
    timed(
        "denoise",
        f"24 x {n:,} at {snr_db} dB",
        who,
        lambda: DENOISERS[who](noisy),
        rounds,
        snr_db=out_db,
    )


@pytest.mark.parametrize("who", ["edgerotor", "scikit-learn", "ppca-py"])
@pytest.mark.parametrize("case", [case for case in SHORT if "2,048" in case])
def test_ppca(timed, who, case):
    modes = np.array(edgerotor.vmd(SHORT[case]).modes, np.float64)
    samples = modes.T.copy()
    calls = {
        "edgerotor": lambda: edgerotor.ppca(modes, 2),
        "scikit-learn": lambda: PCA(2, svd_solver="covariance_eigh").fit_transform(samples),
        "ppca-py": lambda: ppca.PPCA(2, random_state=0).fit(samples),
    }
    timed("ppca", case, who, calls[who], rounds=2 if who == "ppca-py" else None)


@pytest.mark.parametrize("who", ["edgerotor", "NumPy"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("seconds", [1, 10])
def test_windows(timed, who, dtype, seconds):
    x, scale = (
        (1000 + shaft(20_000 * seconds, 0, count=3)[1]).astype(dtype),
        np.array([1, 2, 3], dtype),
    )

    def with_numpy():
        view = sliding_window_view(x, 2048, axis=-1)[:, ::1024]
        centred = view - view.mean(axis=-1, keepdims=True)
        centred *= scale[:, None, None]
        return centred.astype(np.float32, copy=False)

    call = (
        with_numpy
        if who == "NumPy"
        else lambda: edgerotor.windows(x, 2048, 1024, center=True, scale=scale)
    )
    timed("windows", f"3 x {seconds} s, {dtype}", who, call)


@pytest.mark.parametrize("threads", [1, 2])
def test_threads(timed, cores, threads):
    parts = np.split(shaft(2048, 0, count=64)[1], 8)
    with ThreadPoolExecutor(threads, initializer=os.sched_setaffinity, initargs=(0, cores)) as pool:
        who = "edgerotor" if threads == 2 else "one thread"
        timed("threads", "64 x 2,048", who, lambda: [*pool.map(our_vmd, parts)], rounds=10)


def test_clock(timed, tmp_path):
    """Chained 32-bit multiplications take three cycles each on x86-64, which gives the clock."""
    source = """void spin(unsigned x) {
        for (int i = 0; i < 10000000; i++) { x *= x; asm volatile("" : "+r"(x)); }
    }"""
    subprocess.run(
        ["cc", "-O2", "-shared", "-xc", "-", "-o", tmp_path / "spin.so"],
        input=source.encode(),
        check=True,
    )
    spin = ctypes.CDLL(tmp_path / "spin.so").spin
    timed("clock", "", "", lambda: spin(3), cycles=3e7)
