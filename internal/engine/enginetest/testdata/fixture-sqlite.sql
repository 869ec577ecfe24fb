CREATE TABLE untyped (seen TIMESTAMP, done BOOLEAN, amount DECIMAL(10,2), raw BLOB);
INSERT INTO untyped VALUES ('soon', 5, '2.50', 'text'), (1700000000, 'no', 'n/a', x'');
CREATE TABLE boxes (side INTEGER, area INTEGER GENERATED ALWAYS AS (side * side), room_door, room_floor,
  FOREIGN KEY (ROOM_DOOR, room_floor) REFERENCES ROOMS (door, FLOOR) ON DELETE CASCADE);
INSERT INTO boxes (side) VALUES (3);
CREATE INDEX boxes_large ON boxes (abs(side) DESC) WHERE side > 10;
CREATE VIEW old_style AS SELECT id FROM patients WHERE city = "Oslo";
CREATE VIRTUAL TABLE finding_search USING fts4 (finding, content="diagnoses");
INSERT INTO finding_search (finding_search) VALUES ('rebuild');
CREATE VIRTUAL TABLE phone_search USING fts4 (digits);
CREATE TRIGGER index_phones AFTER INSERT ON patients BEGIN INSERT INTO phone_search VALUES (new.phone); END;
INSERT INTO phone_search SELECT phone FROM patients;
CREATE VIRTUAL TABLE areas USING rtree (id, low, high);
INSERT INTO areas VALUES (1, 0, 5);
ANALYZE;
