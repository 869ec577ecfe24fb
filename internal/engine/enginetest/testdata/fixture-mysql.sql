CREATE TABLE referrals (
  id INTEGER AUTO_INCREMENT PRIMARY KEY, level ENUM('routine', 'urgent') COMMENT 'set at triage',
  side INTEGER, area INTEGER GENERATED ALWAYS AS (side * side) STORED
) COMMENT 'sent to a specialist';
INSERT INTO referrals (level, side) VALUES ('urgent', 3);
CREATE FUNCTION first_finding() RETURNS VARCHAR(30) READS SQL DATA RETURN (SELECT min(finding) FROM diagnoses);
CREATE VIEW through_function AS SELECT first_finding() AS finding;
