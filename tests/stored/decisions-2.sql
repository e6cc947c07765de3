-- Written by 0.2.0. `abc` stands for the key of a scan.
PRAGMA application_id = 1178948687;
PRAGMA user_version = 2;
BEGIN TRANSACTION;
CREATE TABLE dates (
        exam TEXT NOT NULL,
        revision INTEGER NOT NULL,
        saved_at TEXT NOT NULL,
        images TEXT NOT NULL,
        dates TEXT NOT NULL,
        PRIMARY KEY (exam, revision)
    );
INSERT INTO "dates" VALUES('42da1b3468',1,'2027-01-04T20:04:12+00:00','[]','{"scan_date": null, "lmp": "2026-01-26", "edd": null, "age_days": null}');
CREATE TABLE revisions (
        content TEXT NOT NULL,
        revision INTEGER NOT NULL,
        saved_at TEXT NOT NULL,
        decisions TEXT NOT NULL,
        automatic TEXT NOT NULL,
        PRIMARY KEY (content, revision)
    );
INSERT INTO "revisions" VALUES('abc',1,'2027-01-04T20:04:12+00:00','{"decisions": [{"verdict": "corrected", "frame": 0, "pane": 0, "plane": "femur", "shapes": {"femur": {"x1": 250, "y1": 250, "x2": 550, "y2": 250}}, "replaces": null, "ruler_mm_per_pixel": null, "replaces_frame": null, "is_added": true, "is_changed": true, "is_redrawn": true, "opinion": {"subplane": null, "confidence": null, "doubtful": false, "quality": {}, "margins": {}, "reason": null, "message": null}, "fetus": "B", "is_chosen": true}], "mm_per_pixel": {"0": 0.1}, "part": "2"}','[]');
COMMIT;
