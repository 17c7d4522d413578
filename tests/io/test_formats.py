import csv
import gzip
import io
import json
import os
import tracemalloc
import zipfile
from datetime import UTC, datetime, timedelta

import h5py
import nptdms
import numpy as np
import pytest
import scipy.io
import soundfile

import edgerotor
from edgerotor.cli import main
from edgerotor.errors import InputError, ReadError
from edgerotor.io import open_stream
from edgerotor.io.archive import open_zip
from edgerotor.io.wav import write_wav

X = (np.random.default_rng(0).integers(-999, 999, (2, 600)) / 1024).astype(np.float32)
START = datetime(2024, 2, 1, 10, tzinfo=UTC)


def sound(**options):
    return lambda file, x: soundfile.write(file, x.T, 20_000, **options)


def tdms(file, x, segments=3):
    properties = {"wf_increment": 5e-5, "unit_string": "g"}
    with nptdms.TdmsWriter(file) as writer:
        for part in np.array_split(x, segments, axis=1):
            pairs = zip("xy", part, strict=True)
            writer.write_segment([nptdms.ChannelObject("g", *pair, properties) for pair in pairs])


def hdf5(file, x):
    with h5py.File(file, "w") as root:
        root.attrs["sample_rate_hz"] = 20_000
        data = root.create_dataset("run/data", data=x.T, compression="gzip")
        data.attrs.update(channels=["x", "y"], units="g")


def matlab(file, x):
    run = {"t": np.arange(x.shape[1]) / 20_000, "x": x[0], "y": x[1], "units": "g", "rate": 25}
    scipy.io.savemat(file, {"run": run}, do_compression=True)


def uff(file, x, binary=False, unit="g"):
    for name, row in zip("xy", x, strict=True):
        kind = f"b{1:6}{2:6}{11:12}{row.nbytes:12}{0:6}{0:6}{0:12}{0:12}" if binary else ""
        axes = [(17, "Time", "s"), (12, "Level", unit), (0, "NONE", "NONE"), (0, "NONE", "NONE")]
        lines = [
            *("    -1", f"    58{kind}", "NONE", "NONE", "01-Feb-24 10:00:00", "NONE", "NONE"),
            f"{1:5}{0:10}{0:5}{0:10} {name:10}{1:10}{0:4} {'NONE':10}{0:10}{0:4}",
            f"{2:10}{len(row):10}{1:10}{0:13.5e}{5e-5:13.5e}{0:13.5e}",
            *(f"{code:10}{0:5}{0:5}{0:5} {label:20} {unit:20}" for code, label, unit in axes),
        ]
        text = "\n".join("".join(f"{v:13.5e}" for v in six) for six in row.reshape(-1, 6))
        body = row.tobytes() if binary else text.encode()
        file.write("\n".join(lines).encode() + b"\n" + body + b"\r\n    -1\n")


def text(file, x):
    rows = np.c_[np.arange(x.shape[1]) / 20_000, x.T]
    np.savetxt(file, rows, "%.6f", ",", header="Sample rate: 20 kHz\nt,x [g],y [g]")


NAMED = {
    "tdms": tdms,
    "hdf5": hdf5,
    "matlab": matlab,
    "uff": uff,
    "uff 58b": lambda file, x: uff(file, x, binary=True),
    "npz": lambda file, x: np.savez(file, data=x, fs=20_000, channels=["x", "y"], unit="g"),
    "text": text,
}
WRITERS = {
    **NAMED,
    "wav": sound(format="WAV", subtype="PCM_24"),
    "extensible": sound(format="WAVEX", subtype="FLOAT"),
    "rf64": sound(format="RF64", subtype="PCM_16"),
    "flac": sound(format="FLAC"),
    "npy": lambda file, x: np.save(file, x),
    "npy by instant": lambda file, x: np.save(file, x.T.copy()),
    "tdms in one segment": lambda file, x: tdms(file, x, segments=1),
}


def written(folder, name, x=X):
    with (folder / "recording").open("w+b") as file:
        WRITERS[name](file, x)
    return folder / "recording"


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_is_known_by_its_content(tmp_path, name):
    found = edgerotor.read(written(tmp_path, name))
    np.testing.assert_allclose(found.samples, X, atol=1e-6)
    assert found.sample_rate_hz == (None if "npy" in name else 20_000)
    if name in NAMED:
        assert (found.channels, found.units, found.notes) == (("x", "y"), ("g", "g"), ())


@pytest.mark.parametrize("name", ["wav", "rf64", "flac", "tdms", "npy", "uff", "uff 58b"])
def test_a_cut_file_gives_its_whole_samples_and_a_note(tmp_path, name):
    x = np.tile(X, 20)
    path = written(tmp_path, name, x)
    path.write_bytes(path.read_bytes()[:-501])
    found = edgerotor.read(path)
    n = found.samples.shape[1]
    assert 8000 < n < x.shape[1]
    np.testing.assert_allclose(found.samples, x[:, :n], atol=1e-6)
    assert any("cut off" in note for note in found.notes)


@pytest.mark.parametrize("name", ["wav", "npy", "tdms", "tdms in one segment"])
def test_a_long_file_is_never_held_whole(tmp_path, name):
    x = np.tile(X, 5000)
    path, position = written(tmp_path, name, x), 0
    tracemalloc.start()
    with open_stream(path) as stream:
        for samples, _ in stream.blocks:
            assert (samples == x[:, position : (position := position + samples.shape[1])]).all()
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert position == x.shape[1]
    assert peak_bytes < x.nbytes / 3


def test_a_wav_whose_sizes_were_never_filled_in_is_read(tmp_path):
    data = bytearray((path := written(tmp_path, "wav")).read_bytes())
    data[4:8] = data[40:44] = bytes(4)
    path.write_bytes(data)
    found = edgerotor.read(path)
    np.testing.assert_array_equal(found.samples, X)
    assert "cut off" in found.notes[0]


def test_matlab_7_3_text_and_orientation(tmp_path):
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as root:
        root.update({"s/v": X, "s/Fs": [[2e4]], "s/unit": np.array([[109], [109]], "u2")})
        root["s/unit"].attrs["MATLAB_class"] = np.bytes_(b"char")
    found = edgerotor.read(tmp_path / "a.mat")
    np.testing.assert_array_equal(found.samples, X)
    assert (found.sample_rate_hz, found.units) == (20_000, ("mm", "mm"))


def test_our_wav_keeps_everything_and_is_reproducible(tmp_path):
    given = edgerotor.Recording(
        X,
        3437.5,
        ["DE x", "é"],
        ["µm", None],
        gaps=[7],
        simulated=True,
        rpm=1480.0,
        start_time=START,
    )
    write_wav(tmp_path / "a.wav", given)
    found = edgerotor.read(tmp_path / "a.wav")
    np.testing.assert_equal(vars(found), vars(given))
    write_wav(tmp_path / "b.wav", found)
    assert (tmp_path / "a.wav").read_bytes() == (tmp_path / "b.wav").read_bytes()


@pytest.mark.parametrize(
    ("layout", "width", "order"), [("2xint16", 2, "little"), ("2xint24be", 3, "big")]
)
def test_raw_samples_follow_their_layout(tmp_path, layout, width, order):
    data = b"".join(value.to_bytes(width, order, signed=True) for value in (1, -2, 300, -400, 5))
    (tmp_path / "a.bin").write_bytes(b"head" + data)
    found = edgerotor.read(tmp_path / "a.bin", raw=f"{layout}+4", rate_hz=100)
    assert found.samples.tolist() == [[1, 300], [-2, -400]]
    assert "cut off" in found.notes[0]


def test_a_zip_past_its_limit_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a", bytes(2000))
    with pytest.raises(ReadError, match="1,999 bytes"), open_zip(tmp_path / "a.zip", 1999):
        pass


def test_info_goes_on_after_a_bad_file(tmp_path, capsys):
    files = [str(tmp_path / "absent"), str(written(tmp_path, "tdms"))]
    assert main(["info", *files, "--json", "--channels", "y,1"]) == 2
    output, errors = capsys.readouterr()
    facts = json.loads(output)
    assert (facts["sample_rate_hz"], facts["channels"], facts["samples"]) == (
        20_000,
        ["y", "x"],
        600,
    )
    assert facts["levels"][0]["ac_rms"] == pytest.approx(X[1].std())
    assert "absent" in errors


def waveforms(path, lead_s, key="wf_start_time"):
    start = np.datetime64("2024-02-01T10:00:00", "us")
    later = start + np.timedelta64(round(lead_s * 1e6), "us") if "time" in key else lead_s
    said = {"wf_increment": 1e-3, "wf_start_time": start}
    with nptdms.TdmsWriter(str(path)) as writer:
        first = nptdms.ChannelObject("g", "x", X[0], said)
        writer.write_segment([first, nptdms.ChannelObject("g", "y", X[0, 5:], said | {key: later})])
    return path


@pytest.mark.parametrize("key", ["wf_start_time", "wf_start_offset"])
def test_tdms_channels_that_start_apart_are_aligned(tmp_path, key):
    found = edgerotor.read(waveforms(tmp_path / "a", 0.005, key))
    np.testing.assert_array_equal(found.samples, [X[0, 5:]] * 2)
    assert abs(found.start_time - START - timedelta(seconds=0.005)) < timedelta(microseconds=3)
    assert "0.005" in found.notes[-1]


@pytest.mark.parametrize("lead_s", [0.0055, 60.0])
def test_tdms_channels_with_no_instant_in_common_are_refused(tmp_path, lead_s):
    with pytest.raises(ReadError, match="g/x starts"):
        edgerotor.read(waveforms(tmp_path / "a", lead_s))


@pytest.mark.parametrize(("label", "unit", "scale"), [("NONE", "m/s2", 0.0254), ("g", "g", 1)])
def test_uff_without_a_unit_takes_that_of_data_set_164(tmp_path, label, unit, scale):
    factors = "".join(f"{one:25.17E}" for one in (1 / 0.0254, 0.2248, 1.8)).replace("E", "D")
    with (tmp_path / "a").open("wb") as file:
        file.write(f"    -1\n   164\n{7:10}{'IN':20}{2:10}\n{factors}\n459.67\n    -1\n".encode())
        uff(file, X, unit=label)
    found = edgerotor.read(tmp_path / "a")
    np.testing.assert_allclose(found.samples, X * scale, atol=1e-6)
    assert (found.units, found.start_time) == ((unit, unit), datetime(2024, 2, 1, 10))


@pytest.mark.parametrize(
    ("said", "zone"),
    [
        ({"start_time": "2024-02-01T11:00:00+01:00"}, UTC),
        ({"timestamp": 1_706_781_600_000}, UTC),
        ({"date": "01-Feb-2024", "time": "10:00:00", "calibration_date": "2020-01-01"}, None),
    ],
)
def test_a_setting_may_give_the_start(tmp_path, said, zone):
    scipy.io.savemat(tmp_path / "a.mat", {"x": X, **said})
    with h5py.File(tmp_path / "a.h5", "w") as root:
        root.create_dataset("x", data=X).attrs.update(said)
    for name in ("a.mat", "a.h5"):
        assert edgerotor.read(tmp_path / name).start_time == START.replace(tzinfo=zone)


def test_a_wav_gives_its_date_tag_or_its_origination_time(tmp_path):
    with soundfile.SoundFile(path := str(tmp_path / "a.wav"), "w", 20_000, 2) as file:
        file.date = "2024-02-01T10:00:00Z"
        file.write(X.T)
    assert edgerotor.read(path).start_time == START
    data = (tmp_path / "a.wav").read_bytes()
    bext = b"bext" + (602).to_bytes(4, "little") + (bytes(320) + b"2023:05:0607-08-09").ljust(602)
    (tmp_path / "a.wav").write_bytes(data[:12] + bext + data[12:])
    assert edgerotor.read(path).start_time == datetime(2023, 5, 6, 7, 8, 9)


def test_a_zip_member_with_no_name_is_damage(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr("pump.csv", "0.5\n")
    path.write_bytes(path.read_bytes().replace(b"pump", b"\0ump"))
    with pytest.raises(ReadError, match="damaged"):
        edgerotor.read(path)


def test_raw_is_advised_only_for_what_may_be_raw(tmp_path):
    packets = b"".join((600 * at).to_bytes(4, "little") + X.tobytes()[:600] for at in (1, 2, 3))
    for name, data, cause in [
        ("a.dat", X.tobytes(), 'raw="3xint16"'),
        ("a.dat", packets, "STMicroelectronics"),
        ("a.wav", X.tobytes(), "expected a .wav file"),
        ("a.gz", gzip.compress(X.tobytes()), "unpack it"),
        ("a.db", b"SQLite format 3\0" + X.tobytes(), "SQLite"),
    ]:
        (tmp_path / name).write_bytes(data)
        with pytest.raises(ReadError, match=cause) as caught:
            edgerotor.read(tmp_path / name)
        assert ("raw=" in str(caught.value)) == ("raw=" in cause)


@pytest.mark.parametrize(
    ("samples", "cause"), [(np.zeros((10_000, 3)), "last axis"), ([[1, 2], [3]], "one length")]
)
def test_a_recording_names_a_wrong_shape_at_once(samples, cause):
    with pytest.raises(InputError, match=cause):
        edgerotor.Recording(samples, 20_000)


def saved(write):
    write(file := io.BytesIO(), X[:, :60])
    return file.getvalue()


LABVIEW = (
    "Channels\t1\nSamples\t3\nDate\t2024/02/01\nTime\t10:00:00,5\nX0\t0,0E+0\nDelta_X\t0,001\n"
    "***End_of_Header***\nX_Value\tDE\tComment\n\t0,5\n\t-1,5\n\t0,25\n\n"
)
TEXTS = {
    "lvm": "LabVIEW Measurement\t\n***End_of_Header***\n" + 2 * LABVIEW,
    "sensors": "time,sensor,value\n"
    + "".join(f"{at // 2 / 1000},{'xy'[at % 2]},{x}\n" for at, x in enumerate(X[0, :40])),
    "dated": "Start;1 Feb 2024 10:00\nwhen;x\n"
    + "".join(f"01.02.2024 10:00:00,{at:03};{at % 7},5\n" for at in range(40)),
    "dial": "".join(f"9,39,39,{at * 39},{x:.2f}\n" for at, x in enumerate(X[0, :70])),
}


@pytest.mark.parametrize(
    "name", ["text", "wav", "npy", "npz", "uff", "uff 58b", "tdms", "gzip", *TEXTS]
)
def test_damage_ends_only_in_our_own_error(tmp_path, name):
    if name in WRITERS:
        whole = written(tmp_path, name, X[:, :60]).read_bytes()
    else:
        whole = TEXTS[name].encode() if name in TEXTS else gzip.compress(saved(text), mtime=0)
    path, rng, refusals = tmp_path / "damaged", np.random.default_rng(0), []
    for _ in range(int(os.environ.get("EDGEROTOR_FUZZ_CASES", "120"))):
        data = bytearray(whole)
        for at in rng.integers(len(data), size=rng.integers(1, 6)) // rng.choice([1, 8]):
            byte = rng.choice([*b'\n\t\0",;.-:e9 #', rng.integers(256)])
            data[at : at + rng.choice([1, 1, 1, 0, 9])] = [byte] * rng.choice([1, 1, 1, 0, 30])
        path.write_bytes(data[: rng.choice([len(data), rng.integers(len(data) + 1)])])
        try:
            edgerotor.read(path)
        except ReadError as error:
            refusals.append(str(error))
    assert refusals
    assert all(refusal.startswith(str(path)) for refusal in refusals)


@pytest.mark.parametrize(("folder", "tolerance"), [("formats", 0), ("formats/more", 1e-3)])
def test_files_from_real_instruments(measured, folder, tolerance):
    for row in csv.DictReader((measured / folder / "expected.csv").read_text().splitlines()):
        path = measured / folder / row["file"]
        if not row["channels"]:
            with pytest.raises(ReadError, match="spectrum"):
                edgerotor.read(path)
            continue
        found = edgerotor.read(path)
        assert found.samples.shape == (int(row["channels"]), int(row["samples"])), path
        expected_hz = float(row["sample_rate_hz"] or 0)
        assert (found.sample_rate_hz or 0) == pytest.approx(expected_hz, rel=tolerance), path


@pytest.mark.parametrize(
    ("name", "cause"), [("cfd-F1.csv", "whole record"), ("stwin-iis3dwb_acc.dat", "datalog")]
)
def test_real_files_that_are_refused_by_name(measured, name, cause):
    with pytest.raises(ReadError, match=cause):
        edgerotor.read(measured / "formats/refused" / name)


def test_an_ide_file_has_a_start_once_its_clock_is_set(measured, tmp_path):
    path = measured / "formats/more/endaq-ActTest_009.IDE"
    assert edgerotor.read(path).start_time is None
    time_base = b"\x54\x62\x84" + int(START.timestamp()).to_bytes(4, "big")
    (tmp_path / "a").write_bytes(path.read_bytes().replace(b"\x54\x62\x82\x05\xd9", time_base, 1))
    assert edgerotor.read(tmp_path / "a").start_time == START + timedelta(microseconds=595_703)
