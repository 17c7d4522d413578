import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from gateway.support import ALARM, CRACK, HEADER, HEALTHY, stored

from edgerotor.errors import InputError, ReadError
from edgerotor.recording import Block
from edgerotor_gateway.alarms import Alarm
from edgerotor_gateway.config import StoreConfig
from edgerotor_gateway.history import recorder as recorder_module
from edgerotor_gateway.history.captures import Capture, CaptureFolder
from edgerotor_gateway.history.database import FILE_NAME
from edgerotor_gateway.history.recorder import Recorder
from edgerotor_gateway.history.store import Store

HERE = Path(__file__).parent
RESULT = {
    "time": "now",
    "state": "healthy",
    "channels": [{"name": "x" * 280, "unit": "um"}],
    "reasons": ["x" * 400],
}


def open_recorder(folder, **options):
    return closing(Recorder(StoreConfig(str(folder), **options)))


def test_a_history_of_format_1_opens_and_grows(tmp_path):
    shutil.copy(HERE / "history-v1.sqlite", tmp_path / FILE_NAME)
    with open_recorder(tmp_path) as recorder:
        store = recorder.store
        assert [*store.standing_alarms("rotor")] == [Alarm("fault", CRACK)]
        states = [point["state"] for point in store.trends.recent_trend("rotor", 10)]
        assert states == ["healthy"] * 3 + ["fault"]
        assert len(store.trends.long_trend("rotor", 10)[0]["channels"][0]["amplitudes"]) == 3
        assert recorder.add("rotor", "result", RESULT) == 6
        recorder.write()
        assert [event["id"] for event in stored(recorder)] == [1, 2, 3, 4, 5, 6]


def test_results_refer_to_their_channels_names_and_units_old_and_new_alike(tmp_path):
    shutil.copy(HERE / "history-v1.sqlite", tmp_path / FILE_NAME)
    with open_recorder(tmp_path) as recorder:
        same = stored(recorder)[0]["channels"]
        for channels in (same, [each | {"unit": "mil"} for each in same]):
            recorder.add("rotor", "result", RESULT | {"channels": channels})
        recorder.write()
        rows = recorder.store.database.rows
        assert [row[0] for row in rows("SELECT layout FROM events")] == [1, 1, 1, None, 1, 1, 2]
        assert rows("SELECT layout FROM trend WHERE id = 1") == [(1,)]
        assert '["probe-40mm", "mil"]' in rows("SELECT channels FROM layouts WHERE id = 2")[0][0]


def test_a_history_of_format_1_keeps_the_brokers_place(tmp_path):
    shutil.copy(HERE / "history-v1.sqlite", tmp_path / FILE_NAME)
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as db, db:
        db.execute("UPDATE meta SET value = 2 WHERE key IN ('sent_id', 'pruned_unsent')")
    with open_recorder(tmp_path) as recorder:
        outbox = recorder.outbox("mqtt", ["alarm", "result"])
        waiting = [event.id for topic in outbox.waiting() for event in outbox.next(topic, 9)]
        assert (waiting, outbox.pruned) == ([4, 3, 5], 2)


def test_a_spoilt_result_does_not_stop_the_migration(tmp_path):
    shutil.copy(HERE / "history-v1.sqlite", tmp_path / FILE_NAME)
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as db, db:
        db.execute("UPDATE events SET body = substr(body, 9) WHERE id = 2")
    with closing(Store(tmp_path)) as store:
        assert store.database.rows("SELECT count(*), count(layout) FROM events") == [(5, 4)]


def test_sixteen_machines_that_alarm_at_once_keep_every_capture(tmp_path):
    with open_recorder(tmp_path) as recorder:
        for name in [f"m{number}" for number in range(16)] * 3:
            alarm_id = recorder.add(name, "alarm", ALARM)
            recorder.add_capture(Capture(alarm_id, name, HEADER, [Block(HEALTHY[:, :99], False)]))
    assert len([*tmp_path.glob("captures/*.wav")]) == 48
    assert not recorder.unsaved()


def test_each_capture_that_is_lost_is_counted_once(tmp_path):
    with open_recorder(tmp_path) as recorder:
        recorder.error = "the disk is full"
        alarm_ids = [recorder.add("rotor", "alarm", ALARM) for _ in range(7)]
        for alarm_id in alarm_ids * 2:  # each comes again with the signal after its alarm
            recorder.add_capture(Capture(alarm_id, "rotor", HEADER, [Block(HEALTHY, False)]))
        recorder.write()
        saved = len([*tmp_path.glob("captures/*.wav")])
        assert (saved, recorder.status()["dropped_captures"]) == (4, 3)


def test_a_newer_format_is_refused_and_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as db:
        db.execute("PRAGMA user_version = 3")
    before = (tmp_path / FILE_NAME).read_bytes()
    with pytest.raises(ReadError, match="format 2 or earlier, found 3; upgrade"):
        Store(tmp_path)
    assert (tmp_path / FILE_NAME).read_bytes() == before


def test_a_damaged_history_is_set_aside(tmp_path):
    (tmp_path / FILE_NAME).write_bytes(b"what a worn card returns" * 500)
    with closing(Store(tmp_path)) as store:
        assert store.last_id == 0
    assert [path.name for path in tmp_path.glob("damaged-*/*")] == [FILE_NAME]


def test_damage_that_shows_only_in_use_ends_the_run_and_the_next_starts_afresh(tmp_path):
    with open_recorder(tmp_path) as recorder:
        recorder.add("rotor", "result", RESULT)
    with (tmp_path / FILE_NAME).open("r+b") as file:
        file.seek(2 * 4096)  # the events' first page
        file.write(b"\xff" * 4096)
    with pytest.raises(ReadError, match="a restart"), open_recorder(tmp_path) as recorder:
        recorder.add("rotor", "result", RESULT)
    for last_id in (1, 2):
        with open_recorder(tmp_path) as recorder:
            assert recorder.add("rotor", "result", RESULT) == last_id


def test_a_quota_larger_than_the_disk_is_pointed_out(tmp_path, caplog):
    with open_recorder(tmp_path, quota_mb=1e15):
        assert "less than quota_mb" in caplog.text


def test_two_gateways_cannot_share_a_folder(tmp_path):
    with closing(Store(tmp_path)), pytest.raises(InputError, match="another gateway"):
        Store(tmp_path)


def test_the_quota_takes_old_results_and_spares_unsent_alarms_and_the_trend(tmp_path):
    with open_recorder(tmp_path, quota_mb=2) as recorder:
        recorder.outbox("mqtt", ["alarm", "result"])
        recorder.add("rotor", "alarm", ALARM)
        for _ in range(30):
            for _ in range(200):
                recorder.add("rotor", "result", RESULT)
            recorder.write()
        ids = [event["id"] for event in stored(recorder)]
        assert ids == [1, *range(ids[1], 6002)]
        assert recorder.status()["pruned_unsent"] == ids[1] - 2 > 4000
        assert [*recorder.store.standing_alarms("rotor")] == [Alarm("fault", "crack")]
        assert len(recorder.store.trends.long_trend("rotor", 1000)) == 200
        assert len(recorder.store.trends.long_trend("rotor", 50)) == 50
    assert (tmp_path / FILE_NAME).stat().st_size < 1.3e6


def test_the_oldest_captures_make_room_and_those_of_faults_last(tmp_path):
    (tmp_path / ".0000000001-rotor.wav.77.part").touch()
    (tmp_path / "notes.wav").touch()
    folder, stretch = CaptureFolder(tmp_path, 1_000_000), Block(HEALTHY, False)
    for alarm_id in (8, 9, 10, 11, 11):
        assert folder.save(Capture(alarm_id, "rotor", HEADER, [stretch]), precious={9})
    assert not folder.save(Capture(12, "rotor", HEADER, [stretch] * 3))
    names = sorted(path.name for path in tmp_path.iterdir())
    assert names == ["0000000009-rotor.wav", "0000000011-rotor.wav", "notes.wav"]


def test_while_writing_fails_alarms_and_the_newest_results_wait(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder_module, "MOST_RESULTS", 50)
    with open_recorder(tmp_path) as recorder:
        recorder.store.database._db.execute("PRAGMA max_page_count = 1")  # no larger than it is now
        recorder.add("rotor", "alarm", ALARM)
        for _ in range(80):
            recorder.add("rotor", "result", RESULT)
        recorder.write()
        assert "full" in recorder.error
        assert (recorder.committed_id, recorder.dropped, stored(recorder)) == (0, 30, [])
        recorder.store.database._db.execute("PRAGMA max_page_count = 100000")
        recorder.write()
        assert recorder.error is None
        assert [event["id"] for event in stored(recorder)] == [1, *range(32, 82)]


def test_a_disk_that_really_fills(tmp_path):
    mounted = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=6m none "$0" && exec "$@"']
    if not shutil.which("unshare") or subprocess.run([*mounted, tmp_path, "true"]).returncode:
        pytest.skip("a small private file system cannot be mounted")
    command = [*mounted, tmp_path, sys.executable, "-m", "gateway.full_disk", tmp_path]
    subprocess.run(command, cwd=HERE.parent, check=True)
