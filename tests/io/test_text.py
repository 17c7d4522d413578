import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edgerotor
from edgerotor.errors import ReadError

SIGNALS = np.round(np.random.default_rng(0).normal(size=(2, 200)), 5)
ROWS = "".join(f"{at / 20_000:.5f},{x:.5f},{y:.5f}\n" for at, (x, y) in enumerate(SIGNALS.T))
PLAIN = "Time (s),x (µm),y (µm)\n" + ROWS


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **options):
        (tmp_path / "a.csv").write_bytes(text.encode(encoding))
        return edgerotor.read(tmp_path / "a.csv", **options)

    return read


def stamped(title, stamps):
    noise = np.random.default_rng(1).normal(size=len(stamps)).round(3).tolist()
    return f"{title},x\n" + "".join(f"{t},{x}\n" for t, x in zip(stamps, noise, strict=True))


SAVED_AS = {
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "tabs": PLAIN.replace(",", "\t"),
    "spaces": PLAIN.replace(",", "   "),
    "decimal comma": PLAIN.replace(",", ";").replace(".", ","),
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in PLAIN.splitlines()),
    "trailing separators": PLAIN.replace("\n", ",\n") + ",,,\n",
    "blank rows": PLAIN.replace("\n", "\n\n"),
    "header block": "Pump 3\nSample rate,20000\nGain,1,2\n\n" + PLAIN,
    "unit row": "Time,x,y\ns,µm,µm\n" + ROWS,
    "commented titles": "# " + PLAIN,
    "footer": PLAIN + "Mean,0.1,0.2\nEnd of data\n",
    "minus sign": PLAIN.replace("-", "\N{MINUS SIGN}"),
    "no last line end": PLAIN.rstrip(),
    "zeros after a power cut": PLAIN + "\0" * 5000,
    "index": "".join(f"{at or ''},{line}\n" for at, line in enumerate(PLAIN.splitlines())),
}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [pytest.param(text, "utf-8", id=name) for name, text in SAVED_AS.items()]
    + [pytest.param(PLAIN, name, id=name) for name in ("utf-8-sig", "utf-16", "cp1252")],
)
def test_every_way_of_saving_gives_the_same_recording(read, text, encoding):
    found = read(text, encoding)
    assert (found.sample_rate_hz, found.channels, found.gaps) == (20_000, ("x", "y"), ())
    assert found.units == ("µm", "µm")
    np.testing.assert_array_equal(found.samples, SIGNALS)


@given(st.lists(st.floats(1e-290, 1e290), min_size=4), st.sampled_from(["{!r}", "{:.18e}", "{:g}"]))
def test_numbers_are_those_that_python_reads(tmp_path_factory, values, form):
    cells = [form.format(value * (-1) ** at) for at, value in enumerate(values)]
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    path.write_text("x [g],y [g]\n" + "".join(f"{cell},0.5\n" for cell in cells))
    assert edgerotor.read(path).samples[0].tolist() == list(map(float, cells))


def test_a_time_column_is_found_without_titles(read):
    found = read(ROWS)
    assert (found.sample_rate_hz, found.named, len(found.samples)) == (20_000, False, 2)
    mirrored = "".join(",".join(row.split(",")[::-1]) + "\n" for row in ROWS.split())
    assert read(mirrored).sample_rate_hz == 20_000


def test_a_raw_layout_does_not_apply_to_the_text_files_of_a_batch(read):
    np.testing.assert_array_equal(read(PLAIN, raw="2xint16").samples, SIGNALS)


def test_one_column_of_decimal_commas_is_not_two(read):
    assert read("0,512\n-0,034\n1,25\n").samples.tolist() == [[0.512, -0.034, 1.25]]
    assert read("512,300\n498,-20\n530,12\n").samples.shape == (2, 3)


def test_missing_cells_are_nan(read):
    found = read("x,y\n1.5,2\n,3\nNaN,#N/A\n2.5,1\n-1,7\n")
    assert np.argwhere(np.isnan(found.samples)).tolist() == [[0, 1], [0, 2], [1, 2]]


@pytest.mark.parametrize("rate_hz", [20_000, 25_600, 9_765.625, 3_437.5])
@pytest.mark.parametrize("form", ["{:.6f}", "{:.4f}", "{:.3f}", "{:g}"])
def test_rounded_stamps_give_the_rate_and_only_true_gaps(read, rate_hz, form):
    rows = np.delete(np.arange(80_500), slice(70_000, 70_500))
    found = read(stamped("time", [form.format(t) for t in (8 + rows / rate_hz).tolist()]))
    assert found.sample_rate_hz == pytest.approx(rate_hz, rel=1e-4)
    assert found.gaps == (70_000,)


@pytest.mark.parametrize(
    ("title", "stamp"),
    [
        ("t [ms]", lambda at: at / 20),
        ("time_us", lambda at: at * 50),
        ("micros", lambda at: (at * 50 - 5000) % 2**32),
        ("timestamp", lambda at: f"{1.7e9 + at / 20_000:.6f}"),
        (
            "when",
            lambda at: np.datetime64("2024-01-01T23:59:59.99") + np.timedelta64(50 * at, "us"),
        ),
    ],
)
def test_one_lost_sample_is_a_gap_in_any_kind_of_stamp(read, title, stamp):
    found = read(stamped(title, [stamp(at) for at in range(1000) if at != 700]))
    assert (found.sample_rate_hz, found.channels, found.gaps) == (20_000, ("x",), (700,))


@pytest.mark.parametrize(
    "text",
    [
        stamped("index", range(100)),
        stamped("time", np.arange(100) / 20),
        stamped("time (ms)", np.random.default_rng(2).integers(0, 6, 5000).cumsum()),
        "Sample rate: 25.6 kHz\n" + PLAIN,
        stamped("time", 45_000 + np.arange(1000) / 86_400_000),
    ],
    ids=["index", "no unit", "irregular", "contradictory", "in days"],
)
def test_a_rate_is_never_assumed(read, text):
    found = read(text)
    assert (found.sample_rate_hz, found.channels[0]) == (None, "x")
    assert "rate_hz=" in found.notes[0]
    assert read(text, rate_hz=1000).sample_rate_hz == 1000


@pytest.mark.parametrize("title", ["angle", "position", "oil"])
def test_a_rising_column_of_another_title_is_time_only_if_the_user_says_so(read, title):
    text = stamped(title, np.arange(200) / 1000)
    found = read(text)
    assert (found.sample_rate_hz, found.channels) == (None, ("x",))
    assert f'time_column="{title}"' in found.notes[0]
    assert read(text, time_column=title).sample_rate_hz == 1000


@pytest.mark.parametrize("line", ["Rate: 1800 rpm", "Data rate: 115200 baud", "Rate (bps),9600"])
def test_a_rate_of_something_else_is_not_the_samples(read, line):
    assert read(f"{line}\nx,y\n1.5,2\n0.5,3\n2.5,1\n").sample_rate_hz is None


@pytest.mark.parametrize(
    "line", ["# fs = 20 kHz", "Sampling Rate (Hz),20000", "Sample rate: 20,000 S/s", "dt,5e-5"]
)
def test_the_header_may_state_the_rate(read, line):
    assert read(f"{line}\nx,y\n1.5,2\n0.5,3\n2.5,1\n").sample_rate_hz == 20_000


def test_a_cut_last_row_is_dropped_with_a_note(read):
    for cut in (3, 12):
        found = read(PLAIN[:-cut])
        np.testing.assert_array_equal(found.samples, SIGNALS[:, :-1])
        assert "cut off" in found.notes[0]


@pytest.mark.parametrize(("second_start", "gaps"), [("00,003", ()), ("05,000", (3,))])
def test_lvm_segments_are_joined_unless_their_times_show_a_gap(read, second_start, gaps):
    segments = "".join(
        f"Channels\t1\nSamples\t3\nTime\t10:00:{start}\nY_Unit_Label\tg\nX0\t0,0E+0\n"
        "Delta_X\t0,001000\n***End_of_Header***\nX_Value\tDE\tComment\n\t0,5\n\t-1,5\n\t0,25\n\n"
        for start in ("00,000", second_start)
    )
    found = read(f"LabVIEW Measurement\t\n***End_of_Header***\n\n{segments}")
    assert found.samples.tolist() == [[0.5, -1.5, 0.25] * 2]
    assert (found.sample_rate_hz, found.channels, found.units) == (1000, ("DE",), ("g",))
    assert found.gaps == gaps


REFUSED = {
    "empty": "",
    "spectrum": stamped("Frequency (Hz)", np.arange(100) / 2),
    "rows of numbers": "Dear colleague,\nthe pump is loud.\n",
    "plain number.*1.5-": "x,y\n0.5,1.5-\n0.1,2.5\n0.2,3.5\n",
    "plain number.*2.5 mm": "x;y\n" + "0.1;2.5 mm\n" * 20,
    "ca. 0.0.*header_rows": PLAIN.replace("\n0.0", "\nca. 0.0", 1),
    "first row, 101 102, .*header_rows": "101,102\n" + "0.5,-1.25\n" * 9,
    "first row, 20000, .*header_rows": "20000\n" + "0.5\n-1.25\n" * 9,
    "'1,5' is one number or two": "1,5\n-2,7\n" * 9,
    "PDF": "%PDF-1.7",
    "does not start as one": "\1\0\2\0" * 100,
    "65,536 characters": "1.5," * 100_000,
    "whole record in each": "id,wave\n" + ("1," + "-0.5;0.25;" * 100 + "\n") * 20,
    "256 channels": ("1.5," * 300 + "\n") * 3,
    "line 202, column 2.*OVER": PLAIN + "0.01,OVER,1\n",
    "line 202: expected 3 cells": PLAIN + "0.01,1,2,3\n",
    "change their pace": stamped("t", np.repeat([5e-5, 4e-5], 70_000).cumsum().round(5)),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refusals_name_the_file_and_the_cause(read, cause):
    with pytest.raises(ReadError, match=rf"a\.csv: .*{cause}"):
        read(REFUSED[cause])


def test_rows_of_nothing_but_marks_are_missing_samples(read):
    assert np.isnan(read("level\nNaN,NaN\nNaN,NaN\n").samples).all()
