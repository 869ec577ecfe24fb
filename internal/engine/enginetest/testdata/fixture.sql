CREATE TABLE patients (
  id INTEGER PRIMARY KEY,
  name VARCHAR(30) NOT NULL,
  city VARCHAR(30) DEFAULT 'Oslo',
  phone VARCHAR(30),
  UNIQUE (name, city)
);
INSERT INTO patients VALUES
  (1, 'Patient A', 'Oslo', 'SECRET-phone-1'), (2, 'Pätient B', 'Kraków', 'SECRET-phone-2'),
  (3, '患者 C', 'Oslo', 'SECRET-phone-3'), (4, 'Patient D''s twin', NULL, 'SECRET-phone-4');
CREATE INDEX patients_by_phone ON patients (phone);

CREATE TABLE rooms (floor INTEGER, door INTEGER, beds INTEGER, PRIMARY KEY (floor, door));
INSERT INTO rooms VALUES (1, 10, 2), (2, 20, 4);

CREATE TABLE visits (
  id INTEGER PRIMARY KEY,
  patient_id INTEGER NOT NULL,
  room_floor INTEGER,
  room_door INTEGER,
  fee INTEGER CHECK (fee >= 0),
  FOREIGN KEY (patient_id) REFERENCES patients (id),
  FOREIGN KEY (room_floor, room_door) REFERENCES rooms (floor, door)
);
INSERT INTO visits VALUES (1, 1, 1, 10, 40), (2, 1, 2, 20, 60), (3, 2, 1, 10, 15), (4, 3, NULL, NULL, 0);
CREATE INDEX visits_by_fee ON visits (fee, patient_id);

CREATE TABLE "Lab Results" (visit_id INTEGER, "White Cells" INTEGER, "order" INTEGER);
INSERT INTO "Lab Results" VALUES (1, 7, 1);

CREATE TABLE diagnoses (id INTEGER PRIMARY KEY, finding VARCHAR(30));
INSERT INTO diagnoses VALUES (1, 'SECRET-finding-1'), (2, 'SECRET-finding-2'), (3, 'SECRET-finding-3');

CREATE TABLE tens (n INTEGER);
INSERT INTO tens VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
CREATE TABLE numbers (n INTEGER PRIMARY KEY);
INSERT INTO numbers SELECT 1 + 100 * a.n + 10 * b.n + c.n FROM tens a, tens b, tens c;

CREATE VIEW cities AS SELECT id, city FROM patients;
CREATE VIEW findings AS SELECT finding FROM diagnoses;
CREATE VIEW findings_again AS SELECT * FROM findings;
CREATE VIEW caseload AS SELECT count(*) AS cases FROM diagnoses d;
CREATE VIEW fees AS SELECT fee FROM visits;
