"""The history's tables, and the steps from each released format to the next.

A new history takes every step too, so it cannot differ from one that was migrated.

| Table | A row is |
|---|---|
| `meta` | the last id, the store's identity, or the cascade of a machine's latest run |
| `events` | a result, an alarm event or a run, as the JSON that is published |
| `layouts` | the names and units of a machine's channels, as JSON pairs; results refer to one |
| `trend` | what outlives a result |
| `spans` | the extremes of a machine's channels through a step of time |
| `alarms` | an alarm, from when it was raised until it was cleared |
| `outputs` | an output: the id after which it began, and how many events it will never have |
| `places` | how far an output has come through one machine's events of one kind |
"""

import json
import sqlite3
import uuid
from typing import Any, Literal, NamedTuple

from edgerotor_gateway.history import spans

Json = dict[str, Any]
Kind = Literal["result", "alarm", "run"]


class Event(NamedTuple):
    id: int
    machine: str
    kind: Kind
    body: str  # JSON
    aside: str | None = None  # JSON that no output gets: the cascade of a run


_FORMAT_1 = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE events (
    id INTEGER PRIMARY KEY, machine TEXT NOT NULL, kind TEXT NOT NULL, body TEXT NOT NULL
);
CREATE INDEX events_by_machine ON events (machine, kind, id);
CREATE TABLE trend (id INTEGER PRIMARY KEY, machine TEXT NOT NULL, body TEXT NOT NULL);
CREATE INDEX trend_by_machine ON trend (machine, id);
CREATE TABLE alarms (
    id INTEGER PRIMARY KEY, machine TEXT NOT NULL, condition TEXT NOT NULL, label TEXT NOT NULL,
    raised_at TEXT NOT NULL, cleared_at TEXT, reasons TEXT NOT NULL
);
CREATE INDEX standing_alarms ON alarms (machine) WHERE cleared_at IS NULL;
INSERT INTO meta
    VALUES ('last_id', 0), ('sent_id', 0), ('pruned_unsent', 0), ('store', new_identity());
"""

_FORMAT_2 = """
CREATE TABLE layouts (id INTEGER PRIMARY KEY, channels TEXT NOT NULL UNIQUE);
ALTER TABLE events ADD COLUMN layout INTEGER REFERENCES layouts;
ALTER TABLE trend ADD COLUMN layout INTEGER REFERENCES layouts;
INSERT OR IGNORE INTO layouts (channels)
    SELECT layout_of(body) FROM trend
    UNION SELECT layout_of(body) FROM events WHERE kind = 'result';
UPDATE trend SET layout = (SELECT id FROM layouts WHERE channels = layout_of(body));
UPDATE events SET layout = (SELECT id FROM layouts WHERE channels = layout_of(body))
    WHERE kind = 'result';

CREATE TABLE outputs (
    name TEXT PRIMARY KEY, after_id INTEGER NOT NULL,
    set_aside INTEGER NOT NULL DEFAULT 0, pruned INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
CREATE TABLE places (
    output TEXT, machine TEXT, kind TEXT, id INTEGER NOT NULL, PRIMARY KEY (output, machine, kind)
) WITHOUT ROWID;
INSERT INTO outputs (name, after_id, pruned) VALUES (
    'mqtt',
    (SELECT value FROM meta WHERE key = 'sent_id'),
    (SELECT value FROM meta WHERE key = 'pruned_unsent')
);
DELETE FROM meta WHERE key IN ('sent_id', 'pruned_unsent');
"""

_STEPS = (_FORMAT_1, _FORMAT_2 + spans.TABLE)
FORMAT_VERSION = len(_STEPS)


def upgrade(db: sqlite3.Connection, version: int) -> None:
    """Takes a history from `version`, which is 0 if it is empty, to the present: all or nothing."""
    if version == FORMAT_VERSION:
        return
    db.create_function("new_identity", 0, lambda: uuid.uuid4().hex[:12])
    db.create_function("layout_of", 1, _stored_layout, deterministic=True)
    steps = "".join(_STEPS[version:])
    with db:
        db.executescript(f"BEGIN; {steps} PRAGMA user_version = {FORMAT_VERSION};")
        spans.fill(db)


def layout_id(db: sqlite3.Connection, result: Json) -> int:
    """The row of `layouts` for a result's channels. It is added if it is new."""
    channels = (_layout(result),)
    db.execute("INSERT OR IGNORE INTO layouts (channels) VALUES (?)", channels)
    return int(db.execute("SELECT id FROM layouts WHERE channels = ?", channels).fetchone()[0])


def _stored_layout(body: str) -> str:
    """One row that a card has spoilt must not keep the others from opening."""
    try:
        return _layout(json.loads(body))
    except (ValueError, KeyError):
        return _layout({})


def _layout(result: Json) -> str:
    return json.dumps([[each["name"], each["unit"]] for each in result.get("channels") or []])
