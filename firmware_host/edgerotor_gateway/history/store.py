"""Events and alarms on disk. Ids give every order, so a clock that jumps disorders nothing."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from edgerotor_gateway.alarms import Alarm
from edgerotor_gateway.history import spans
from edgerotor_gateway.history.database import Database, peeking
from edgerotor_gateway.history.outbox import Outbox, Progress, Topic
from edgerotor_gateway.history.schema import Event, Json, layout_id
from edgerotor_gateway.history.trends import Trends

RUNS_KEPT = 20  # for each machine, however old
PRUNED_AT_ONCE = 200  # rows; this keeps the write-ahead log small


class Store:
    """One folder's history. Any thread may call it."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.database = folder, Database(folder)
        self.trends = Trends(self.database)
        self.identity: str = self._meta("store")

    def close(self) -> None:
        self.database.close()

    @property
    def last_id(self) -> int:
        return int(self._meta("last_id"))

    def commit(self, events: Iterable[Event], progress: Mapping[Outbox, Progress]) -> None:
        """Writes all or nothing. Raises `sqlite3.Error`, as on a full disk."""
        with self.database.transaction() as db:
            results: dict[str, list[tuple[Json, int]]] = defaultdict(list)
            for event in events:
                results[event.machine] += self._insert(db, event)
            for machine, own in results.items():
                spans.fold(db, machine, own)
            for outbox, made in progress.items():
                outbox.save(db, made)

    def standing_alarms(self, machine: str) -> dict[Alarm, list[str]]:
        """Each with the reasons for which it was raised."""
        with self.database.transaction() as db:
            return _standing(db, machine)

    def machines_in_alarm(self) -> list[str]:
        query = "SELECT DISTINCT machine FROM alarms WHERE cleared_at IS NULL"
        return [machine for (machine,) in self.database.rows(query)]

    def fault_ids(self) -> set[int]:
        query = "SELECT id FROM alarms WHERE condition = 'fault'"
        return {alarm_id for (alarm_id,) in self.database.rows(query)}

    def prune(self, limit_bytes: int, outboxes: Sequence[Outbox]) -> None:
        """Removes the oldest rows until the rest fit. Their pages are used again.

        Standing alarms and the latest runs stay, and so do alarms and runs that an output awaits.
        """
        for _ in range(50):  # a quota that was cut is met over several calls
            with self.database.transaction() as db:
                if _used_bytes(db) <= limit_bytes or not self._prune_once(db, outboxes):
                    return

    def _insert(self, db: sqlite3.Connection, event: Event) -> list[tuple[Json, int]]:
        """Returns a result with its layout, and nothing for another kind of event."""
        body, layout = json.loads(event.body), None
        if event.kind == "alarm":
            _apply_alarm(db, event, body)
        elif event.kind == "result":
            layout = layout_id(db, body)
            self.trends.add(db, event, body, layout)
        else:
            self.trends.add_run(db, event)
        db.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?)", (*event[:4], layout))
        db.execute("UPDATE meta SET value = ? WHERE key = 'last_id'", (event.id,))
        return [] if layout is None else [(body, layout)]

    def _prune_once(self, db: sqlite3.Connection, outboxes: Sequence[Outbox]) -> bool:
        if not (oldest := [*islice(_dispensable(db, outboxes), PRUNED_AT_ONCE)]):
            return False
        db.executemany("DELETE FROM events WHERE id = ?", [(number,) for _, number in oldest])
        for outbox in outboxes:
            outbox.note_pruned(db, oldest)
        [(last_id,)] = db.execute("SELECT value FROM meta WHERE key = 'last_id'")
        self.trends.thin(db, oldest[0][1], last_id)
        return True

    def _meta(self, key: str) -> Any:
        return self.database.rows("SELECT value FROM meta WHERE key = ?", key)[0][0]


def standing_in(folder: Path, machine: str) -> dict[Alarm, list[str]]:
    """Reads the alarms that stand, even while a gateway holds the folder."""
    with peeking(folder) as db:
        return _standing(db, machine)


def _standing(db: sqlite3.Connection, machine: str) -> dict[Alarm, list[str]]:
    query = "SELECT condition, label, reasons FROM alarms WHERE machine = ? AND cleared_at IS NULL"
    rows = db.execute(query, (machine,))
    return {Alarm(condition, label): json.loads(reasons) for condition, label, reasons in rows}


def _apply_alarm(db: sqlite3.Connection, event: Event, body: Json) -> None:
    key = (event.machine, body["condition"], body["label"])
    db.execute(
        """UPDATE alarms SET cleared_at = ?
           WHERE machine = ? AND condition = ? AND label = ? AND cleared_at IS NULL""",
        (body["time"], *key),
    )
    if body["raised"]:
        row = (event.id, *key, body["time"], json.dumps(body["reasons"]))
        db.execute("INSERT INTO alarms VALUES (?, ?, ?, ?, ?, NULL, ?)", row)


def _dispensable(db: sqlite3.Connection, outboxes: Sequence[Outbox]) -> Iterator[tuple[Topic, int]]:
    """The oldest first."""
    query = """SELECT id, machine, kind FROM events AS old WHERE kind != 'run' OR ? <= (
                   SELECT count(*) FROM events
                   WHERE machine = old.machine AND kind = 'run' AND id > old.id
               ) ORDER BY id"""
    for number, machine, kind in db.execute(query, (RUNS_KEPT,)):
        topic = Topic(machine, kind)
        if kind == "result" or not any(outbox.awaits(topic, number) for outbox in outboxes):
            yield topic, number


def _used_bytes(db: sqlite3.Connection) -> int:
    query = """SELECT (page_count - freelist_count) * page_size
               FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
    return int(db.execute(query).fetchone()[0])
