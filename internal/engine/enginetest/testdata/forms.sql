CREATE TABLE items (id INTEGER PRIMARY KEY, name VARCHAR(20) UNIQUE, price DECIMAL(8,2), "order" INTEGER, seen DATE);
INSERT INTO items VALUES (1, 'a', 1.5, 1, '2020-01-01'), (2, 'b', 2.5, 2, '2021-01-01'), (3, 'c', NULL, 3, NULL);
CREATE TABLE notes (item INTEGER, body VARCHAR(20));
INSERT INTO notes VALUES (1, 'x'), (1, 'x'), (1, 'X'), (2, NULL);
[postgres] CREATE TYPE pair AS (x int, y int); CREATE TABLE odd (id int PRIMARY KEY, list int[], p pair, doc jsonb, set int, update int);
[postgres] INSERT INTO odd VALUES (1, '{1,2,3}', (1, 2), '{"a": 1}', 1, 1);
[duckdb] CREATE TABLE odd (id INTEGER, list INTEGER[], p STRUCT(x INTEGER, y INTEGER)); INSERT INTO odd VALUES (1, [1, 2], {x: 1, y: 2}), (2, [], NULL);
[sqlite] CREATE TABLE odd (id INTEGER PRIMARY KEY, code TEXT UNIQUE ON CONFLICT REPLACE, "rowid" TEXT, replace); INSERT INTO odd VALUES (1, 'a', 'r', 1), (2, 'b', 'r', 2);
[mysql] CREATE TABLE odd (id INTEGER AUTO_INCREMENT PRIMARY KEY, value INTEGER DEFAULT 4, quick INTEGER) AUTO_INCREMENT = 100; INSERT INTO odd VALUES (1, 1, 1);

update items set price=-1 where id=1 -- the end
UPDATE items /* SET id = 9 */ SET "order" = "order" + 1, name = 'where, from' WHERE name = 'a';
UPDATE items SET price = CASE WHEN id = 1 THEN 7 ELSE 8 END, seen = CURRENT_DATE WHERE seen < CURRENT_DATE OR seen IS NULL
UPDATE items SET price = (SELECT count(*) FROM notes WHERE notes.item = items.id) WHERE EXISTS (SELECT 1 FROM notes WHERE item = id)
UPDATE items SET name = 'z' WHERE name = 'a'
UPDATE items SET price = price * 2 WHERE price > 2
[-sqlite] UPDATE "items" "i" SET price = 0 WHERE "i".id = 1
[-sqlite] UPDATE items SET price = DEFAULT WHERE id = 1
[-mysql] UPDATE items SET (price, "order") = (4, 5) WHERE id = 1
[-mysql] UPDATE items SET (id, "order") = (40, 5) WHERE id = 1
[-mysql] UPDATE items SET price = 0 WHERE name IS DISTINCT FROM 'a' RETURNING id, price AS "returning"
[sqlite duckdb] UPDATE main.items SET price = 0 WHERE main.items.id = 1
[postgres] UPDATE ONLY public.items SET price = 0 WHERE public.items.id = 1
[postgres duckdb] UPDATE items SET price = v.price FROM (VALUES (1, 5), (2, 6)) AS v (id, price) WHERE items.id = v.id
[postgres] UPDATE items SET price = 0 WHERE id IN (SELECT id FROM items ORDER BY id LIMIT 2 FOR UPDATE SKIP LOCKED)
[postgres] UPDATE odd SET list[2] = 9, list[3:3] = '{4}', p.x = 5 WHERE doc ? 'a'
[postgres] UPDATE odd SET set = 2, update = 3, doc['b'] = '2' WHERE id = 1
[duckdb] UPDATE odd SET list = [3, 4], p = {x: 5, y: 6} WHERE id = 1; UPDATE odd SET list = [] WHERE id = 1; UPDATE odd SET id = id + 1 WHERE id > 0
[duckdb] UPDATE notes SET body = 'y' WHERE item = 1 RETURNING *
[sqlite] UPDATE OR IGNORE items SET name = 'z' WHERE id < 3
[sqlite] UPDATE items NOT INDEXED SET rowid = 9 WHERE rowid = 1
[sqlite] UPDATE odd SET code = 'z', replace = 3 WHERE id = 1
[sqlite] UPDATE notes SET rowid = 50 WHERE oid = 1
[mysql] UPDATE IGNORE items SET name = 'z' WHERE id < 3
[mysql] UPDATE items, notes SET price = 0, body = 'y' WHERE id = item AND item = 2
[mysql] UPDATE items i JOIN odd o USING (id) SET i.price = 0, o.value = 2 WHERE o.id = 1
[mysql] UPDATE items i JOIN odd o USING (id) SET price = 0 WHERE o.id = 1
[mysql] UPDATE items a JOIN items b ON b.id = a.id + 1 SET a.price = b.price WHERE a.id < 3
[mysql] UPDATE items i LEFT JOIN notes n ON n.item = i.id SET i.price = 0 WHERE n.item IS NULL
[mysql] UPDATE items USE INDEX (PRIMARY) SET price := 0 WHERE id > 0 ORDER BY id LIMIT 1
[mysql] UPDATE notes SET body = 'y' WHERE item = 1 LIMIT 1
[mysql] DELETE FROM notes WHERE body = 'x' LIMIT 1
[mysql] DELETE n FROM notes n, items i WHERE n.item <= i.id
[mysql] DELETE i, o FROM items i JOIN odd o USING (id) WHERE i.id = 1
[mysql] DELETE FROM i USING items AS i LEFT JOIN notes ON item = id WHERE item IS NULL
[mysql] DELETE a FROM items a JOIN items b ON a.id > b.id WHERE b.id = 1
[oracle] WITH chosen AS (SELECT 1 AS id) DELETE FROM items WHERE id IN (SELECT id FROM chosen)
[postgres] DELETE FROM notes a USING notes b WHERE a.ctid > b.ctid AND a.body = b.body
[sqlite duckdb] DELETE FROM notes WHERE rowid NOT IN (SELECT min(rowid) FROM notes GROUP BY item, body)
write_query {"expect_rows": 4}: DELETE FROM notes
write_query {"expect_rows": 3}: UPDATE items SET price = 9
INSERT INTO items VALUES (4, 'd', 1, 1, NULL)
INSERT INTO items (name, id) VALUES ('d', 2 + 2), ('e', -5)
INSERT INTO items (id, name) SELECT max(id) + 1, 'd' FROM items
INSERT INTO items (id, name) VALUES ((SELECT max(item) + 10 FROM notes), 'd')
INSERT INTO items (id) SELECT 7 UNION ALL SELECT 8
INSERT INTO notes SELECT * FROM notes
[-sqlite] INSERT INTO items (id) (SELECT 7)
INSERT INTO items (id) WITH new AS (SELECT 7 AS id) SELECT id FROM new
[-mysql] WITH RECURSIVE n (i) AS (SELECT 4 UNION ALL SELECT i + 1 FROM n WHERE i < 9) INSERT INTO items (id) SELECT i FROM n
[-mysql] INSERT INTO items AS i (id, name) VALUES (9, 'a'), (8, 'z') ON CONFLICT (name) DO UPDATE SET price = i.price + 1 RETURNING id
[postgres] INSERT INTO items (id, name) VALUES (1, 'a') ON CONFLICT ON CONSTRAINT items_pkey DO UPDATE SET (price, seen) = (0, NULL)
[postgres] INSERT INTO items (id, seen) SELECT i, '2020-01-01' FROM generate_series(2, 5) AS i ON CONFLICT (id) DO UPDATE SET seen = excluded.seen
[sqlite] INSERT INTO items (id, name) VALUES (9, 'a'), (2, 'z') ON CONFLICT (id) DO UPDATE SET price = 0 ON CONFLICT DO UPDATE SET price = 1
[sqlite] INSERT INTO odd (code) VALUES ('a')
[duckdb] INSERT INTO items BY NAME SELECT 'd' AS name, 4 AS id
[duckdb] INSERT INTO items BY NAME SELECT 9 AS price, 1 AS id ON CONFLICT (id) DO UPDATE SET price = excluded.price
[duckdb] INSERT INTO notes FROM notes
[duckdb] MERGE INTO items USING (SELECT 1 AS id UNION SELECT 9) AS s USING (id) WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT (id) VALUES (s.id)
[duckdb] MERGE INTO items USING (SELECT 1 AS id) AS s ON s.id = items.id WHEN NOT MATCHED BY SOURCE THEN DELETE
[postgres duckdb] MERGE INTO notes n USING items i ON n.item = i.id WHEN MATCHED THEN UPDATE SET item = CASE WHEN i.id = 1 THEN 7 ELSE 8 END WHEN NOT MATCHED THEN INSERT VALUES (9, i.name)
[postgres duckdb] MERGE INTO items i USING (VALUES ('a'), ('z')) AS s (name) ON i.name = s.name WHEN MATCHED THEN UPDATE SET price = 0 WHEN NOT MATCHED THEN INSERT (id, name) VALUES (9, s.name)
[postgres] WITH gone AS (DELETE FROM items WHERE id < 3 RETURNING *) SELECT count(*) FROM gone
[postgres] WITH gone AS (DELETE FROM notes WHERE body = 'x') SELECT 1
[postgres] WITH cheap (id) AS (SELECT id FROM items WHERE price < 2), a AS MATERIALIZED (UPDATE items i SET price = 9 FROM cheap WHERE cheap.id = i.id RETURNING i.name) SELECT name, 1 AS delete FROM a
[postgres] WITH moved AS (UPDATE items SET id = id + 10 WHERE id > 1 RETURNING id), top AS (SELECT max(id) FROM moved) TABLE top
[postgres] WITH a AS (UPDATE notes SET body = 'y' WHERE item = 1 RETURNING body) SELECT * FROM a LIMIT 1
[postgres] WITH new AS (INSERT INTO items (id, name) VALUES (4, 'd'), (5, 'e') RETURNING id) SELECT max(id) FROM new
[postgres] WITH new AS (INSERT INTO notes SELECT id, name FROM items RETURNING item) SELECT max(item) FROM new
[postgres] WITH put AS (INSERT INTO items (id, name) VALUES (1, 'z'), (5, 'e') ON CONFLICT (id) DO UPDATE SET name = excluded.name RETURNING id) SELECT * FROM put
[postgres] write_query {"parameters": [10, 2]}: WITH gone AS (DELETE FROM items WHERE id = $2 RETURNING id) SELECT id + $1 FROM gone
[mysql] INSERT items SET id = 4, name = 'd'
[mysql] INSERT odd VALUE (NULL, DEFAULT, 1), (0, 2, 2), (50, 3, 3)
[mysql] INSERT INTO odd (value) SELECT id FROM items
[mysql] REPLACE items SET id = 1, name = 'b'
[mariadb] REPLACE INTO items (id, name) VALUES (1, 'b') RETURNING *
[mariadb] INSERT INTO odd (value) VALUES (1), (2) RETURNING id
[mariadb] INSERT INTO items (id, price) SELECT id + 2, 9 FROM items ON DUPLICATE KEY UPDATE price = 9 RETURNING id
[mariadb] DELETE FROM notes WHERE item = 1 ORDER BY body LIMIT 2 RETURNING body
[mariadb] write_query {"parameters": [1, 5]}: DELETE FROM items WHERE id = ? RETURNING price + ?
[oracle] INSERT INTO items (id, price) VALUES (1, 9), (7, 9) AS new (i, p) ON DUPLICATE KEY UPDATE price = p
[sqlite duckdb] write_query {"parameters": {"price": 3, "id": 1}}: UPDATE items SET price = $price WHERE id = $id
[sqlite] write_query {"parameters": {"price": 3, "id": 1}}: UPDATE items SET price = :price WHERE id = :id OR id = :id + 1
[sqlite] write_query {"parameters": [3, 1]}: UPDATE items SET price = ?1 WHERE id = ?2 OR id = ?1
[sqlite] write_query {"parameters": [1, 3]}: UPDATE items SET price = ?2 WHERE id = ?1
[postgres duckdb] write_query {"parameters": [1, 30]}: UPDATE items SET id = $2 WHERE id = $1
[postgres] write_query {"parameters": [[1, 2], "2020-02-02"]}: UPDATE items SET seen = $2 WHERE id = ANY($1)
[-postgres] write_query {"parameters": ["?", "2020-01-01"]}: UPDATE items SET name = ? WHERE seen = ? AND name <> '?'
[mysql] write_query {"parameters": [0, 1]}: DELETE FROM items WHERE id > ? ORDER BY id LIMIT ?
