"""The tables of a study file. docs/development/study-file.md describes them."""

import sqlite3

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"FcMk")
WHOLE_STUDY = 0  # stands for a case's key in the study's own log

_TABLES = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE revision (token TEXT NOT NULL);
INSERT INTO revision VALUES (hex(randomblob(16)));
CREATE TABLE setups (id INTEGER PRIMARY KEY, protocol TEXT NOT NULL, model TEXT NOT NULL);
CREATE TABLE scans (
    id INTEGER PRIMARY KEY, path TEXT NOT NULL, relative_path TEXT NOT NULL, facts TEXT NOT NULL
);
CREATE TABLE cases (key INTEGER PRIMARY KEY, name TEXT NOT NULL, start TEXT NOT NULL);
INSERT INTO cases VALUES ({WHOLE_STUDY}, '', '{{}}');
CREATE TABLE predictions (id INTEGER PRIMARY KEY, json TEXT NOT NULL, heat BLOB NOT NULL);
CREATE TABLE pictures (id INTEGER PRIMARY KEY, png BLOB NOT NULL);
CREATE TABLE edits (
    id INTEGER PRIMARY KEY, case_key INTEGER NOT NULL, observer TEXT NOT NULL,
    author TEXT NOT NULL, time TEXT NOT NULL, action TEXT NOT NULL, changes TEXT NOT NULL,
    detail TEXT NOT NULL, target INTEGER REFERENCES edits
);
CREATE INDEX edits_by_log ON edits (case_key, observer);
CREATE TRIGGER edits_never_change BEFORE UPDATE ON edits
    BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
CREATE TRIGGER edits_never_go BEFORE DELETE ON edits
    BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
"""


def empty_study() -> sqlite3.Connection:
    """In memory."""
    connection = sqlite3.connect(":memory:")
    connection.executescript(_TABLES)
    return connection
