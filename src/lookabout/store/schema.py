"""The tables of the present format. docs/index-format.md says what they hold."""

FORMAT_VERSION = 6
APPLICATION_ID = 0x4C4B4254  # "LKBT"

_PHOTO_COLUMNS = """
    path TEXT NOT NULL,
    file TEXT NOT NULL,
    sha256 TEXT NOT NULL,
    source TEXT NOT NULL,
    origins TEXT NOT NULL,
    lat REAL, lon REAL, x REAL, y REAL, floor TEXT, heading REAL,
    label TEXT, item TEXT, category TEXT, sequence TEXT,
    panorama TEXT,
    extra TEXT NOT NULL,
    frame_s REAL
"""
# `channel_sizes` leaves out the lists of words, whose ids start at 3 << 60 (see lists.py).
SCHEMA = f"""
PRAGMA page_size = 4096;
PRAGMA auto_vacuum = FULL;
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE settings (name TEXT PRIMARY KEY, json TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO settings VALUES ('appearance', '{{}}');
CREATE TABLE model (name TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE photos (id INTEGER PRIMARY KEY AUTOINCREMENT, {_PHOTO_COLUMNS});
CREATE INDEX photos_by_path ON photos (path);
CREATE INDEX photos_by_file ON photos (file);
CREATE INDEX photos_by_content ON photos (sha256);
CREATE INDEX photos_by_item ON photos (item) WHERE item IS NOT NULL;
CREATE TABLE keywords (
    photo_id INTEGER PRIMARY KEY REFERENCES photos ON DELETE CASCADE,
    text TEXT NOT NULL
);
CREATE TABLE bin (id INTEGER PRIMARY KEY, {_PHOTO_COLUMNS});
CREATE TABLE bin_pictures (
    photo_id INTEGER NOT NULL REFERENCES bin ON DELETE CASCADE,
    number INTEGER NOT NULL,
    jpeg BLOB NOT NULL,
    PRIMARY KEY (photo_id, number)
);
CREATE TABLE floors (
    code INTEGER PRIMARY KEY, name TEXT,
    left_m REAL NOT NULL, bottom_m REAL NOT NULL, right_m REAL NOT NULL, top_m REAL NOT NULL,
    jpeg BLOB NOT NULL
);
CREATE TABLE views (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    photo_id INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
    record BLOB NOT NULL
);
CREATE INDEX views_by_photo ON views (photo_id);
CREATE TABLE pictures (
    view_id INTEGER PRIMARY KEY REFERENCES views ON DELETE CASCADE,
    details BLOB NOT NULL,
    jpeg BLOB NOT NULL
);
CREATE TABLE leaves (
    view_id INTEGER PRIMARY KEY REFERENCES views ON DELETE CASCADE,
    leaf INTEGER NOT NULL
);
CREATE TABLE saliency (
    photo_id INTEGER PRIMARY KEY REFERENCES photos ON DELETE CASCADE,
    by_heading BLOB NOT NULL,
    by_view BLOB NOT NULL,
    rival_id INTEGER,
    rival_score REAL NOT NULL
);
CREATE INDEX saliency_by_rival ON saliency (rival_id);
CREATE TABLE lists (id INTEGER PRIMARY KEY, views INTEGER NOT NULL, entries BLOB NOT NULL);
CREATE INDEX channel_sizes ON lists (id, views) WHERE id < {3 << 60};
COMMIT;
"""
