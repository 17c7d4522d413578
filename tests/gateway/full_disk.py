"""Run by test_store.py, on a file system of a few megabytes."""

import sys
from contextlib import suppress
from pathlib import Path

from gateway.support import CRACK, CRACKED, HEALTHY, Bench, stored

import edgerotor


def fill(path):
    with suppress(OSError), path.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))


def main(disk):
    with Bench(disk / "store") as bench:
        bench.feed(HEALTHY)
        before = stored(bench.recorder)
    fill(disk / "filler")
    with Bench(disk / "store") as bench:
        assert stored(bench.recorder) == before
        assert bench.feed(*[CRACKED] * 3)["alarms"] == [CRACK]
        assert bench.recorder.error
        (disk / "filler").unlink()
        [alarm] = bench.alarms()
        assert not bench.recorder.error
        assert edgerotor.diagnose(bench.capture(alarm), "three-span").verdict == CRACK
        fill(disk / "filler")
        bench.feed(*[CRACKED] * 3)
        assert bench.recorder.error
    with Bench(disk / "store") as bench:
        assert [event["id"] for event in stored(bench.recorder)][:5] == [1, 2, 3, 4, 5]
        assert bench.feed()["alarms"] == [CRACK]
        assert edgerotor.diagnose(bench.capture(alarm), "three-span").verdict == CRACK


if __name__ == "__main__":
    main(Path(sys.argv[1]))
