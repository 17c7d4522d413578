"""What the status page reads from the history, and what is kept of old results."""

import json
import sqlite3
from collections import Counter
from datetime import UTC, datetime
from typing import Literal

from edgerotor_gateway.history import spans
from edgerotor_gateway.history.database import Database
from edgerotor_gateway.history.schema import Event, Json

TREND_EVERY = 30  # results, so a point about each minute
TREND_KEYS = ("time", "state", "rpm", "channels")
MOST_MARKS = 100  # alarms in one plot

Layout = list[tuple[str, str | None]]  # each channel's name and unit
About = Literal["machine", "signal"]

_OF_MACHINE = "condition IN ('fault', 'warning', 'changed')"
_ABOUT = {None: "true", "machine": _OF_MACHINE, "signal": f"NOT {_OF_MACHINE}"}


class Trends:
    """The store calls those that take `db`, in its transactions. Any thread may call the rest."""

    def __init__(self, database: Database) -> None:
        self._rows = database.rows
        self._results: Counter[str] = Counter()

    def add(self, db: sqlite3.Connection, event: Event, result: Json, layout: int) -> None:
        """Takes each result as it is written. After a failed write, the same ones come again."""
        if self._results[event.machine] % TREND_EVERY == 0:
            point = json.dumps(_point(result), separators=(",", ":"))
            row = (event.id, event.machine, point, layout)
            db.execute("INSERT INTO trend VALUES (?, ?, ?, ?)", row)
        self._results[event.machine] += 1

    def add_run(self, db: sqlite3.Connection, run: Event) -> None:
        """Its cascade takes the place of the last one's."""
        key = f"cascade of {run.machine}"
        db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, run.aside))

    def thin(self, db: sqlite3.Connection, oldest_id: int, last_id: int) -> None:
        """Makes room, once the quota has taken the events from `oldest_id` on.

        The trend and past alarms of the signal reach TREND_EVERY times as far back as the results
        do. Those of the machine do too, but the newest few stay to be marked on a year's spans.
        """
        horizon = last_id - TREND_EVERY * (last_id - oldest_id + 1)
        db.execute("DELETE FROM trend WHERE id < ?", (horizon,))
        db.execute(
            f"""DELETE FROM alarms WHERE id < ? AND cleared_at IS NOT NULL AND id NOT IN (
                    SELECT id FROM alarms WHERE {_OF_MACHINE} ORDER BY id DESC LIMIT ?)""",
            (horizon, MOST_MARKS),
        )

    def alarms(
        self, machine: str, limit: int, about: About | None = None, skip: int = 0
    ) -> list[Json]:
        """Those that stand, then the others, each with the newest first."""
        order = "ORDER BY cleared_at IS NOT NULL, id DESC LIMIT ? OFFSET ?"
        return self._alarms(f"{_ABOUT[about]} {order}", machine, limit, skip)

    def standing(self, machine: str) -> list[Json]:
        return self._alarms("cleared_at IS NULL", machine)

    def alarms_since(self, machine: str, start: datetime) -> list[Json]:
        """If there are too many to mark, those about the machine come first."""
        clause = f"raised_at >= ? ORDER BY {_OF_MACHINE} DESC, id DESC LIMIT ?"
        return self._alarms(
            clause, machine, f"{start.astimezone(UTC):%Y-%m-%dT%H:%M:%S}", MOST_MARKS
        )

    def between(
        self, machine: str, step_s: int, from_s: float, to_s: float
    ) -> list[tuple[Layout, spans.Span]]:
        """Those of one step between two Unix times, oldest first."""
        query = """SELECT channels, body FROM spans JOIN layouts ON layouts.id = layout
                   WHERE machine = ? AND step_s = ? AND start_s BETWEEN ? AND ?
                   ORDER BY start_s, spans.id"""
        rows = self._rows(query, machine, step_s, from_s - step_s, to_s)
        return [(json.loads(channels), spans.decode(body)) for channels, body in rows]

    def runs(self, machine: str, limit: int) -> list[Json]:
        """The starts and stops, the newest first."""
        return self._newest(machine, "run", limit)

    def latest_run(self, machine: str) -> Json | None:
        """With its cascade, or None for that."""
        query = """SELECT body, (SELECT value FROM meta WHERE key = 'cascade of ' || machine)
                   FROM events WHERE machine = ? AND kind = 'run' ORDER BY id DESC LIMIT 1"""
        for body, cascade in self._rows(query, machine):
            return json.loads(body) | {"cascade": cascade and json.loads(cascade)}
        return None

    def recent_trend(self, machine: str, points: int) -> list[Json]:
        """A point for each of the newest results, oldest first."""
        return [_point(result) for result in reversed(self._newest(machine, "result", points))]

    def long_trend(self, machine: str, points: int) -> list[Json]:
        """The whole trend, oldest first, as the worst point of each of `points` even stretches."""
        [(count,)] = self._rows("SELECT count(*) FROM trend WHERE machine = ?", machine)
        query = """SELECT body FROM (
                       SELECT id, body, max(1e12 * instr('changed warning fault', state) + id)
                       FROM (SELECT id, body, ifnull(json_extract(body, '$.state'), '-') AS state,
                                    row_number() OVER (ORDER BY id DESC) - 1 AS age
                             FROM trend WHERE machine = ? AND json_valid(body)) GROUP BY age / ?
                   ) ORDER BY id"""
        stride = max(1, -(-count // points))
        return [json.loads(body) for (body,) in self._rows(query, machine, stride)]

    def _alarms(self, clause: str, machine: str, *values: object) -> list[Json]:
        keys = ("id", "condition", "label", "raised_at", "cleared_at", "reasons")
        query = f"SELECT {', '.join(keys)} FROM alarms WHERE machine = ? AND {clause}"
        rows = [dict(zip(keys, row, strict=True)) for row in self._rows(query, machine, *values)]
        return [row | {"reasons": json.loads(row["reasons"])} for row in rows]

    def _newest(self, machine: str, kind: str, limit: int) -> list[Json]:
        query = "SELECT body FROM events WHERE machine = ? AND kind = ? ORDER BY id DESC LIMIT ?"
        return [json.loads(body) for (body,) in self._rows(query, machine, kind, limit)]


def _point(result: Json) -> Json:
    return {key: result.get(key) for key in TREND_KEYS}
