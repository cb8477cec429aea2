"""The store's tables, as the steps that lead from each version to the next."""

APPLICATION_ID = int.from_bytes(b"PaAF")

VERSION_1 = (
    "CREATE TABLE records (number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, entry TEXT NOT NULL)",
    "CREATE TABLE files (name TEXT PRIMARY KEY, signature TEXT, size INTEGER, modified_ns TEXT, digest TEXT, id TEXT)",
    "CREATE INDEX files_by_content ON files (digest, modified_ns)",
    # cleared_at is the number of the newest record at the moment of clearing.
    "CREATE TABLE alarms (number INTEGER PRIMARY KEY, kind TEXT NOT NULL, cleared_at INTEGER, alarm TEXT NOT NULL)",
    "CREATE TABLE outbox (number INTEGER PRIMARY KEY AUTOINCREMENT, subtopic TEXT NOT NULL, payload TEXT NOT NULL)",
    "CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    f"PRAGMA application_id = {APPLICATION_ID}",
    "PRAGMA user_version = 1",
)

_TIMELINE_ROWS = """INSERT INTO timeline SELECT number, json_extract(entry, '$.time'), json_extract(entry, '$.verdict'),
    json_extract(entry, '$.event') IS NOT NULL, json_extract(entry, '$.content'), json_extract(entry, '$.digest')
    FROM records"""

# A reader makes these as TEMP tables, and so reads version 1 without changing it.
VERSION_2_TABLES = (
    # What queries need of each entry, apart from its bulk.
    "CREATE {temp} TABLE timeline"
    " (number INTEGER PRIMARY KEY, time TEXT, verdict TEXT, is_event INTEGER, content TEXT, digest TEXT)",
    _TIMELINE_ROWS,
    "CREATE INDEX timeline_by_time ON timeline (time, number, verdict)",
    "CREATE INDEX timeline_events ON timeline (time) WHERE is_event",
    "CREATE {temp} TABLE tracks (number INTEGER PRIMARY KEY, track TEXT NOT NULL)",
    "CREATE {temp} TABLE sizes (track INTEGER, time TEXT, record TEXT, size TEXT NOT NULL, UNIQUE (track, record))",
    "CREATE INDEX sizes_by_time ON sizes (track, time)",
    # The findings of an open damage alarm start the tracks.
    """INSERT INTO tracks SELECT key + 1, json_object('number', key + 1, 'model', json_extract(alarm, '$.model'),
        'first_seen', time, 'last_seen', time, 'finding', json(value), 'announced', json(value))
    FROM (SELECT alarm, ifnull((SELECT time FROM timeline JOIN records USING (number)
            WHERE id = json_extract(alarm, '$.after_id')), json_extract(alarm, '$.raised')) AS time
        FROM alarms WHERE kind = 'damage' AND cleared_at IS NULL), json_each(alarm, '$.findings')""",
)

VERSION_2 = (
    *(statement.format(temp="") for statement in VERSION_2_TABLES),
    "CREATE INDEX timeline_by_content ON timeline (content)",
    "CREATE INDEX timeline_by_digest ON timeline (digest)",
    "CREATE INDEX outbox_by_subtopic ON outbox (subtopic, number)",
    f"CREATE TRIGGER record_added AFTER INSERT ON records BEGIN {_TIMELINE_ROWS} WHERE number = new.number; END",
    "CREATE TRIGGER record_removed AFTER DELETE ON records BEGIN DELETE FROM timeline WHERE number = old.number; END",
    """INSERT INTO notes VALUES ('identity', '"' || lower(hex(randomblob(16))) || '"')""",
    "PRAGMA user_version = 2",
)

STEPS = (VERSION_1, VERSION_2)
