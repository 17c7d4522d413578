"""Writes a labelled set of runs into a folder of its own."""

import csv
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec

from edgerotor.dsp.arguments import whole_number
from edgerotor.errors import InputError
from edgerotor.io.wav import write_wav
from edgerotor.rotor.drawing import Rotor, bounds, sketch_of
from edgerotor.verdicts import HEALTHY
from edgerotor_training.simulator.draws import Parameters, draw_condition
from edgerotor_training.simulator.runs import (
    HIGHEST_SEED,
    SWEEP_SECONDS,
    check_speed,
    check_sweep,
    coasting_rpm,
    run_seed,
    sample_count,
    simulate_run,
    simulate_sweep,
    with_keyphasor,
)

LABELS, SKETCH = "labels.csv", "sketch.json"
MOST_RUNS = 10_000  # a label; their numbers have four digits
MOST_SPEEDS = 50
_BANDS = ("low", "middle", "high")


class Job(NamedTuple):
    label: str
    seed: int
    rpm: float | None
    path: str
    sweep_rpm: tuple[float, float] | None = None  # a run-up's or coast-down's first and last speed
    later: bool = False


def plan(
    rotor: Rotor,
    runs: int,
    seed: int,
    speeds_rpm: Sequence[float] = (),
    sweep_rpm: Sequence[float] = (),
) -> list[Job]:
    """Lists `runs` runs a label, which take the given speeds in turn or else draw their own.

    With `sweep_rpm`, each is a run-up or coast-down from its first speed to its second.
    """
    runs = whole_number("runs", runs, 1, MOST_RUNS)
    seed = whole_number("seed", seed, 0, HIGHEST_SEED)
    if len(speeds_rpm) > MOST_SPEEDS:
        raise InputError(f"expected at most {MOST_SPEEDS} speeds, found {len(speeds_rpm)}")
    if len(speeds_rpm) > runs:
        raise InputError(
            f"expected at least one run for each of {len(speeds_rpm)} speeds, found {runs}"
        )
    for rpm in speeds_rpm:
        check_speed(rotor, rpm)
    if speeds_rpm and sweep_rpm:
        raise InputError("expected steady speeds or a sweep, found both")
    sweep = check_sweep(rotor, sweep_rpm) if sweep_rpm else None
    speeds: Sequence[float | None] = speeds_rpm or [None]
    return [
        Job(
            label,
            run_seed(seed, label, number),
            speeds[number % len(speeds)],
            f"{label}/{number:04d}.wav",
            sweep,
        )
        for label in rotor.labels
        for number in range(runs)
    ]


def plan_visits(
    rotor: Rotor, seed: int, speeds_rpm: Sequence[float] = (), sweep_rpm: Sequence[float] = ()
) -> list[Job]:
    """Lists one machine's baseline, and a later visit under each label: steady, and sweeping."""
    if len(speeds_rpm) > 1:
        raise InputError(f"expected one speed before and after, found {len(speeds_rpm)}")
    first = plan(rotor, 1, seed, speeds_rpm)[0]
    rpm = first.rpm or draw_condition(rotor, rotor.fault(HEALTHY), first.seed)[0].rpm
    sweep = check_sweep(rotor, sweep_rpm or coasting_rpm(rpm))
    kinds = {"steady": None, "coast-down" if sweep[0] > sweep[1] else "run-up": sweep}
    visits = [(HEALTHY, "before", False), *((x, f"after/{x}", True) for x in rotor.labels)]
    return [
        Job(label, first.seed, rpm, f"{folder}/{kind}.wav", speeds, later)
        for label, folder, later in visits
        for kind, speeds in kinds.items()
    ]


def size_bytes(rotor: Rotor, jobs: Sequence[Job], seconds: float | None) -> int:
    """The space that the samples of these runs take."""
    swept, sweep_seconds = with_keyphasor(rotor), SWEEP_SECONDS if seconds is None else seconds
    sizes = [(swept, sweep_seconds) if job.sweep_rpm else (rotor, seconds) for job in jobs]
    return sum(4 * sample_count(r, s) * (len(r.probes) + r.tachometer) for r, s in sizes)


@contextmanager
def filling(folder: Path, needed_bytes: int) -> Iterator[Path]:
    """Yields a draft folder, whose contents move into the new or empty `folder` on success."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: expected a new or empty folder, found a file")
    folder.mkdir(parents=True, exist_ok=True)
    _expect_empty(folder)
    if needed_bytes > (free_bytes := shutil.disk_usage(folder).free):
        sizes = f"{needed_bytes / 1e6:,.0f} MB free, found {free_bytes / 1e6:,.0f}"
        raise InputError(f"{folder}: expected {sizes}; ask for fewer runs or seconds")
    with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=folder) as name:
        draft = Path(name)
        yield draft
        _expect_empty(folder, but=draft.name)
        for entry in sorted(draft.iterdir(), key=lambda entry: entry.name == LABELS):
            entry.rename(folder / entry.name)


def write_set(folder: Path, rotor: Rotor, jobs: Iterable[Job], seconds: float | None) -> None:
    """Writes the recordings, their list and the rotor's sketch."""
    rows = [_write_run(folder, rotor, job, seconds) for job in jobs]
    columns = list(dict.fromkeys(column for row in rows for column in row))
    with (folder / LABELS).open("w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, columns, lineterminator="\n")
        table.writeheader()
        table.writerows(rows)
    sketch = msgspec.json.format(msgspec.json.encode(sketch_of(rotor)))
    (folder / SKETCH).write_bytes(sketch + b"\n")


def _expect_empty(folder: Path, but: str = "") -> None:
    if found := next((entry.name for entry in folder.iterdir() if entry.name != but), None):
        raise InputError(f"{folder}: expected a new or empty folder, found {found!r} in it")


def _write_run(folder: Path, rotor: Rotor, job: Job, seconds: float | None) -> Parameters:
    label, seed, later = job.label, job.seed, job.later
    if job.sweep_rpm:
        run = simulate_sweep(rotor, label, seed, seconds=seconds, rpm=job.sweep_rpm, later=later)
    else:
        run = simulate_run(rotor, label, seed, seconds=seconds, rpm=job.rpm, later=later)
    write_wav(folder / job.path, run.recording)
    row: Parameters = {"path": job.path, "label": job.label, "rpm": f"{run.rpm:.10g}"}
    low, high = bounds(rotor.rpm)
    if job.rpm is None and not job.sweep_rpm and low < high:
        third = int(len(_BANDS) * (run.rpm - low) / (high - low))
        row["speed_band"] = _BANDS[min(max(third, 0), len(_BANDS) - 1)]
    for name, value in run.parameters.items():
        row[name] = f"{value:.6g}" if isinstance(value, float) else value
    return row
