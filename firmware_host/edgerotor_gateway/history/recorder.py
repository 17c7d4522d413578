"""Does all writing to disk, in batches and off the analysis threads."""

import json
import logging
import shutil
import sqlite3
import threading
import uuid
from collections import Counter, deque
from collections.abc import Callable, Collection
from contextlib import closing
from pathlib import Path

from edgerotor.errors import EdgerotorError, ReadError
from edgerotor_gateway.config import StoreConfig
from edgerotor_gateway.history.captures import Capture, CaptureFolder
from edgerotor_gateway.history.database import DAMAGE_MARK, is_damage
from edgerotor_gateway.history.outbox import Outbox, Progress
from edgerotor_gateway.history.schema import Event, Json, Kind
from edgerotor_gateway.history.store import Store
from edgerotor_gateway.results import compact

log = logging.getLogger(__name__)

MOST_RESULTS = 4000  # held while the disk is full: two hours of one machine
MOST_ALARMS = 4000
MOST_RUNS = 100
MOST_CAPTURES = 16  # for each machine; those of alarms that come together share their samples
MOST_CAPTURES_WHILE_FAILING = 4
BATCH = 200  # this many results are written without waiting for the timer
HISTORY_SHARE = 0.45  # of the quota; captures get a half, and the rest is slack for the log


class Recorder:
    """Gives each event its id. Outputs get an event once it is on disk, or cannot be."""

    def __init__(self, config: StoreConfig) -> None:
        self.store = Store(Path(config.folder))
        self.captures = CaptureFolder(self.store.folder / "captures", round(config.quota_mb * 5e5))
        self.committed_id = self._last_id = self.store.last_id
        self.dropped = 0
        self.error: str | None = None
        self.commit_every_s = config.commit_every_s
        self._config = config
        self._mutex = threading.Lock()
        self._due = threading.Event()
        self._waiting: dict[Kind, deque[Event]] = {
            "result": deque(maxlen=MOST_RESULTS),
            "alarm": deque(maxlen=MOST_ALARMS),
            "run": deque(maxlen=MOST_RUNS),
        }
        self._captures: dict[int, Capture] = {}
        self._dropped_captures: set[int] = set()
        self._outboxes: list[Outbox] = []
        self._saved: dict[Outbox, Progress] = {}
        self._unsaved: list[Event] = []
        self._unsaved_identity = f"{self.store.identity}-{uuid.uuid4().hex[:8]}"
        _check_room(self.store.folder, config.quota_mb)

    def outbox(self, name: str, kinds: Collection[Kind], *, from_now: bool = False) -> Outbox:
        """An output's place. A new one begins with the oldest event, or else `from_now`."""
        after_id = self.committed_id if from_now else 0
        outbox = Outbox(self.store.database, name, kinds, after_id, lambda: self._unsaved)
        self._outboxes.append(outbox)
        return outbox

    def add(self, machine: str, kind: Kind, body: Json, aside: Json | None = None) -> int:
        """Queues an event, and returns its id. An alarm does not wait for the timer."""
        kept_aside = compact(aside) if aside else None
        with self._mutex:
            self._last_id += 1
            head = {"id": self._last_id, "store": self.store.identity, "kind": kind}
            waiting = self._waiting[kind]
            self.dropped += len(waiting) == waiting.maxlen
            waiting.append(Event(self._last_id, machine, kind, compact(head | body), kept_aside))
            if kind != "result" or (len(waiting) >= BATCH and not self.error):
                self._due.set()
            return self._last_id

    def add_capture(self, capture: Capture) -> None:
        """Queues a capture, which replaces any earlier one of the same alarm."""
        with self._mutex:
            queued = sum(each.machine == capture.machine for each in self._captures.values())
            room = MOST_CAPTURES_WHILE_FAILING if self.error else MOST_CAPTURES
            if capture.alarm_id in self._captures or queued < room:
                self._captures[capture.alarm_id] = capture
                self._dropped_captures.discard(capture.alarm_id)
                self._due.set()
            else:
                self._dropped_captures.add(capture.alarm_id)

    def run(self, stop: threading.Event, beat: Callable[[], None]) -> None:
        while not stop.is_set():
            beat()
            self._due.wait(self.commit_every_s)
            self._due.clear()
            self.write(beat)
        self.write(beat)

    def status(self) -> Json:
        return {
            "error": self.error,
            "committed_id": self.committed_id,
            "unsent": sum(outbox.unsent() for outbox in self._outboxes),
            "dropped_events": self.dropped,
            "dropped_captures": len(self._dropped_captures),
            "pruned_unsent": sum(outbox.pruned for outbox in self._outboxes),
        }

    def wake(self) -> None:
        self._due.set()

    def write(self, beat: Callable[[], None] = lambda: None) -> None:
        """Writes what waits. After a failure it goes on waiting, and `error` says why."""
        try:
            self._commit()
            self.store.prune(round(self._config.quota_mb * 1e6 * HISTORY_SHARE), self._outboxes)
            self._save_captures(beat)
        except (sqlite3.Error, OSError, EdgerotorError) as error:
            self._release_alarms()
            if is_damage(error):
                (self.store.folder / DAMAGE_MARK).touch()
                raise ReadError(f"{self.store.folder}: {error}; a restart sets it aside") from error
            if not self.error:
                log.error("cannot write to %s: %s", self.store.folder, error)
            self.error = str(error)
        else:
            if self.error:
                log.info("writing to %s again", self.store.folder)
            self.error = None

    def unsaved(self) -> dict[str, int]:
        """How many of each kind of thing are in memory alone."""
        with self._mutex:
            counts = {f"{kind}s": len(waiting) for kind, waiting in self._waiting.items()}
            return +Counter(counts | {"captures": len(self._captures)})

    def close(self) -> None:
        with closing(self.store):
            try:
                self.write()
            finally:
                for event in self._waiting["alarm"]:
                    log.error("this alarm event could not be saved: %s", event.body)

    def _commit(self) -> None:
        # Places come first: one that is saved must never be beyond the last event that is.
        progress = {outbox: outbox.progress for outbox in self._outboxes}
        with self._mutex:
            events = sorted(event for waiting in self._waiting.values() for event in waiting)
        if not events and progress == self._saved:
            return
        self.store.commit(events, progress)
        for outbox in self._outboxes:
            outbox.note_committed(events)
        self._saved, self._unsaved = progress, []
        with self._mutex:
            if events:
                self.committed_id = events[-1].id
            for waiting in self._waiting.values():
                while waiting and waiting[0].id <= self.committed_id:
                    waiting.popleft()

    def _release_alarms(self) -> None:
        """A restart would issue their ids again, so they go out under a `store` of their own."""
        with self._mutex:
            alarms = [*self._waiting["alarm"]]
        mark = {"store": self._unsaved_identity}
        self._unsaved = [
            each._replace(body=compact(json.loads(each.body) | mark)) for each in alarms
        ]

    def _save_captures(self, beat: Callable[[], None]) -> None:
        with self._mutex:
            ready = [c for c in self._captures.values() if c.alarm_id <= self.committed_id]
        previous = None
        for capture in sorted(ready, key=lambda each: each.machine):
            twin = previous if previous and capture.is_twin_of(previous) else None
            saved = self.captures.save(capture, self.store.fault_ids(), twin)
            previous = capture
            with self._mutex:
                if not saved:
                    self._dropped_captures.add(capture.alarm_id)
                if self._captures[capture.alarm_id] is capture:
                    del self._captures[capture.alarm_id]
            beat()
            if self._waiting["alarm"]:  # a card can take a second over each capture
                self._commit()


def _check_room(folder: Path, quota_mb: float) -> None:
    held_bytes = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    room_mb = (shutil.disk_usage(folder).free + held_bytes) / 1e6
    if room_mb < quota_mb:
        log.warning("%s has room for %.0f MB, less than quota_mb: it will fill", folder, room_mb)
