package enginetest

import (
	"strings"
	"testing"
)

// CountRoundTrips holds a server's warm reads to one round trip, and its writes, with their undo, to two.
func (s *Suite) CountRoundTrips(t *testing.T) {
	db := s.Create(t, `CREATE TABLE owners (id int PRIMARY KEY, name varchar(20), phone varchar(20)); CREATE TABLE vault (n int);
		CREATE TABLE pets (id int PRIMARY KEY, name varchar(20), owner int, FOREIGN KEY (owner) REFERENCES owners (id));
		INSERT INTO owners VALUES (1, 'a;b', '1'), (2, 'c', '2')`)
	proxy, target := ThroughProxy(t, db.Target)
	agent := s.Serve(t, target, "--allow-all", "--write", "--deny", "vault", "--deny-column", "*.phone", "--max-connections", "1")
	placeholder := "?"
	if s.Dialect == "postgres" {
		placeholder = "$1"
	}
	for _, warm := range []bool{false, true} {
		send := func(tool, sql string, want int64) {
			args := Args{"query": strings.Replace(sql, "?", placeholder, 1)}
			if strings.Contains(sql, "?") {
				args["parameters"] = []int{1}
			}
			before := proxy.Turns.Load()
			reply := agent.Call(tool, args)
			if turns := proxy.Turns.Load() - before; reply.Failed || warm && turns != want || tool != "query" && reply.Field("undo") == "" {
				t.Errorf("%s took %d round trips, not %d: %s", sql, turns, want, reply.Text)
			}
		}
		send("write_query", "INSERT INTO pets VALUES (?, 'Rex', 1)", 2)
		send("write_query", "INSERT INTO pets VALUES (2, 'a;b', 1); INSERT INTO pets VALUES (3, 'c', NULL)", 2)
		send("query", "SELECT *, lower(name) FROM owners o WHERE o.id = ?", 1)
		send("query", "SELECT p.name FROM pets p JOIN owners o ON o.id = p.owner WHERE o.name = 'a;b'", 1)
		send("write_query", "UPDATE pets SET name = 'Max' WHERE id = ?", 2)
		// libSQL takes a request of its own to make sure that the old parents are there.
		withParents := int64(2)
		if s.Dialect == "sqlite" {
			withParents = 3
		}
		send("write_query", "UPDATE pets SET owner = 2 WHERE id = 1", withParents)
		send("write_query", "DELETE FROM pets WHERE id < 9", withParents)
	}
}
