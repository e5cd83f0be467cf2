-- A study as format version 1 has it. Every later release must open this; never change it.
PRAGMA application_id = 1180913003;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE cases (
    key INTEGER PRIMARY KEY, name TEXT NOT NULL, path TEXT NOT NULL, relative_path TEXT NOT NULL,
    protocol INTEGER NOT NULL REFERENCES protocols, model TEXT NOT NULL,
    facts TEXT NOT NULL, removed INTEGER NOT NULL DEFAULT 0
);
INSERT INTO "cases" VALUES(1,'A 1','/scans/a.ply','a.ply',1,'toy','{"checksum": "cdcdcdcdcdcdcdcdcdcdcdcdcdcdcdcdcdcdcdcdcdcdcdcdcdcdcdcdcdcdcdcd", "series": null, "frame": "LPS", "unit": "mm", "notes": ["A note."]}',0);
CREATE TABLE edits (
    id INTEGER PRIMARY KEY, case_key INTEGER NOT NULL REFERENCES cases, observer TEXT NOT NULL,
    author TEXT NOT NULL, time TEXT NOT NULL, action TEXT NOT NULL, changes TEXT NOT NULL,
    detail TEXT NOT NULL, prediction INTEGER REFERENCES predictions
);
INSERT INTO "edits" VALUES(1,1,'','first','2027-01-02T08:52:32+00:00','auto-place','{"points": {"n": [null, {"status": "predicted", "position": [0.0, -90.0, 30.0], "uncertainty_mm": 1.0, "settled": false}], "b": [null, {"status": "doubtful", "position": [0.0, -10.0, 120.0], "uncertainty_mm": 1.1, "settled": false}], "po_L": [null, {"status": "predicted", "position": [60.0, 0.0, 0.0], "uncertainty_mm": 1.2, "settled": false}], "po_R": [null, {"status": "predicted", "position": [-60.0, 0.0, 0.0], "uncertainty_mm": 1.3, "settled": false}], "or_L": [null, {"status": "predicted", "position": [35.0, -80.0, 0.0], "uncertainty_mm": 1.4, "settled": false}], "or_R": [null, {"status": "predicted", "position": [-35.0, -80.0, 0.0], "uncertainty_mm": 1.5, "settled": false}]}, "settings": {}}','model toy abababababab',1);
INSERT INTO "edits" VALUES(2,1,'','first','2027-01-02T08:52:32+00:00','move','{"points": {"n": [{"status": "predicted", "position": [0.0, -90.0, 30.0], "uncertainty_mm": 1.0, "settled": false}, {"status": "manual", "position": [1.0, 1.0, 1.0], "uncertainty_mm": null, "settled": true}]}, "settings": {}}','',NULL);
INSERT INTO "edits" VALUES(3,1,'','first','2027-01-02T08:52:32+00:00','mark missing','{"points": {"po_L": [{"status": "predicted", "position": [60.0, 0.0, 0.0], "uncertainty_mm": 1.2, "settled": false}, {"status": "missing", "position": null, "uncertainty_mm": null, "settled": true}]}, "settings": {}}','',NULL);
INSERT INTO "edits" VALUES(4,1,'','first','2027-01-02T08:52:32+00:00','set scale','{"points": {}, "settings": {"mm_per_unit": [null, 2.5]}}','so that n to b is 300 mm',NULL);
INSERT INTO "edits" VALUES(5,1,'','first','2027-01-02T08:52:32+00:00','confirm','{"points": {"b": [{"status": "doubtful", "position": [0.0, -10.0, 120.0], "uncertainty_mm": 1.1, "settled": false}, {"status": "confirmed", "position": [0.0, -10.0, 120.0], "uncertainty_mm": 1.1, "settled": true}]}, "settings": {}}','',NULL);
INSERT INTO "edits" VALUES(6,1,'','first','2027-01-02T08:52:32+00:00','undo','{"points": {"b": [{"status": "confirmed", "position": [0.0, -10.0, 120.0], "uncertainty_mm": 1.1, "settled": true}, {"status": "doubtful", "position": [0.0, -10.0, 120.0], "uncertainty_mm": 1.1, "settled": false}]}, "settings": {}}','confirm b',NULL);
INSERT INTO "edits" VALUES(7,1,'second','second','2027-01-02T08:52:32+00:00','place','{"points": {"n": [null, {"status": "manual", "position": [0.0, 0.0, 0.0], "uncertainty_mm": null, "settled": true}]}, "settings": {}}','',NULL);
CREATE TABLE measurements (code TEXT PRIMARY KEY, json TEXT NOT NULL);
INSERT INTO "measurements" VALUES('po_L-po_R','{"code": "po_L-po_R", "points": ["po_L", "po_R"], "kind": "distance", "name": "", "definition": "Straight distance between po_L, po_R.", "mean_mm": null, "sd_mm": null}');
CREATE TABLE predictions (
    id INTEGER PRIMARY KEY, case_key INTEGER NOT NULL REFERENCES cases,
    json TEXT NOT NULL, heat BLOB NOT NULL
);
INSERT INTO "predictions" VALUES(1,1,'{"model": "toy", "model_checksum": "abababababababababababababababababababababababababababababababab", "version": "0.1", "points": {"n": {"status": "predicted", "position": [0.0, -90.0, 30.0], "uncertainty_mm": 1.0, "settled": false}, "b": {"status": "doubtful", "position": [0.0, -10.0, 120.0], "uncertainty_mm": 1.1, "settled": false}, "po_L": {"status": "predicted", "position": [60.0, 0.0, 0.0], "uncertainty_mm": 1.2, "settled": false}, "po_R": {"status": "predicted", "position": [-60.0, 0.0, 0.0], "uncertainty_mm": 1.3, "settled": false}, "or_L": {"status": "predicted", "position": [35.0, -80.0, 0.0], "uncertainty_mm": 1.4, "settled": false}, "or_R": {"status": "predicted", "position": [-35.0, -80.0, 0.0], "uncertainty_mm": 1.5, "settled": false}}, "notes": [], "card": ""}',X'504B03042D000000080000002100154978A4FFFFFFFFFFFFFFFF0A001400706F696E74732E6E707901001000C8000000000000006A000000000000009BEC17EA1B10C9C850C650AD9E925A9C5CA46EA5A06E9366A2AEA3A09E965F54529498179F5F94920A12774BCC294E058A17672416A402F91A663A0AC69A3A0AB50A64032E0630D8728881E1832384AD7010C87662602870628083824308360F507C0194CF7308C60600504B03042D0000000800000021001765C652FFFFFFFFFFFFFFFF0A0014006C6576656C732E6E707901001000A4000000000000004C000000000000009BEC17EA1B10C9C850C650AD9E925A9C5CA46EA5A05E536AA8AEA3A09E965F54529498179F5F94920A12774BCC294E058A17672416A402F91A663A0A669A3A0AB50A6403AEFF0C6080970200504B01022D032D000000080000002100154978A46A000000C80000000A0000000000000000000000800100000000706F696E74732E6E7079504B01022D032D0000000800000021001765C6524C000000A40000000A00000000000000000000008001A60000006C6576656C732E6E7079504B05060000000002000200700000002E0100000000');
CREATE TABLE protocols (id INTEGER PRIMARY KEY, json TEXT NOT NULL UNIQUE);
INSERT INTO "protocols" VALUES(1,'{"format_version": 1, "name": "small", "landmarks": [{"code": "n", "name": "", "definition": "", "on_surface": true, "uncertainty_floor_mm": 0.0, "tissue_depth_mm": null}, {"code": "b", "name": "", "definition": "", "on_surface": true, "uncertainty_floor_mm": 0.0, "tissue_depth_mm": null}, {"code": "po_L", "name": "", "definition": "", "on_surface": true, "uncertainty_floor_mm": 0.0, "tissue_depth_mm": null}, {"code": "po_R", "name": "", "definition": "", "on_surface": true, "uncertainty_floor_mm": 0.0, "tissue_depth_mm": null}, {"code": "or_L", "name": "", "definition": "", "on_surface": true, "uncertainty_floor_mm": 0.0, "tissue_depth_mm": null}, {"code": "or_R", "name": "", "definition": "", "on_surface": true, "uncertainty_floor_mm": 0.0, "tissue_depth_mm": null}], "layer": "bone", "measurements": [{"code": "FRC", "points": ["n", "b"], "kind": "distance", "name": "", "definition": "", "mean_mm": null, "sd_mm": null}], "range_source": "", "tissue_depth_source": ""}');
CREATE INDEX edits_by_sheet ON edits (case_key, observer);
CREATE TRIGGER edits_never_change BEFORE UPDATE ON edits
    BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
CREATE TRIGGER edits_never_go BEFORE DELETE ON edits
    BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
COMMIT;
