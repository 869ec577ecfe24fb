package mysql

import (
	"fmt"
	"os"
	"path"
	"strings"
	"testing"

	"sqlward/internal/engine"
	. "sqlward/internal/engine/enginetest"
	"sqlward/internal/lab"
)

func TestSelectOnlyAccountWithAwkwardPassword(t *testing.T) {
	const password = "p@ss#w/o:rd?"
	db := suite.Create(t, `CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE unread (id int);
		CREATE TABLE b (id int AUTO_INCREMENT PRIMARY KEY, a_id int, size enum('s','it''s') DEFAULT 's' COMMENT 'how big', fee int CHECK (fee > 0), doc json,
			UNIQUE (fee), KEY by_size (size, fee), FOREIGN KEY (a_id) REFERENCES a (id)); INSERT INTO b (doc) VALUES ('[1]')`)
	target := newAccount(t, db, password, "", "a")
	Check(t, db.Exec("GRANT SELECT ON b TO reader_"+path.Base(db.Target)+"@'127.0.0.1'"))
	agent := suite.Serve(t, target, "--allow-all")
	WantText(t, agent.Call("describe_table", Args{"table_name": "b"}).Text,
		`"primary_key":["id"]`, `"references":["id"]`, "by_size", "auto_increment", `["s","it's"]`, "how big", "`fee` > 0", `"unique":[["fee"]]`)
	listing := agent.Call("list_tables", Args{}).Text
	if strings.Contains(listing, "unread") || !strings.Contains(listing, "a_id int -> a") {
		t.Errorf("the listing is %s", listing)
	}
	agent.WantRows("SELECT doc FROM b", "[[[1]]]")
	agent.WantError("SELECT * FROM unread", engine.TableNotFound)

	reply := suite.Serve(t, strings.Replace(target, password, "wr@ng#pa/ssw0rd", 1), "--allow-all", "--connect-timeout", "1h").Query("SELECT 1")
	WantText(t, reply.Text, "DATABASE_UNAVAILABLE", "Access denied")
	if strings.Contains(reply.Text, "ssw0rd") {
		t.Errorf("the password shows: %s", reply.Text)
	}
}

func TestTheDocumentedAccount(t *testing.T) {
	page, err := os.ReadFile("../../../docs/security.md")
	Check(t, err)
	_, script, _ := strings.Cut(string(page), "```sql\nCREATE USER")
	script, _, _ = strings.Cut(script, "```")
	db := suite.Create(t, `CREATE TABLE orders (id int AUTO_INCREMENT PRIMARY KEY); CREATE TABLE products (id int); CREATE TABLE payments (id int);
		CREATE TABLE customers (id int, name text, country text, email text); INSERT INTO customers VALUES (1, 'Ann', 'DE', 'ann@example.com')`)
	Check(t, db.Exec("CREATE USER"+strings.NewReplacer("shop.", path.Base(db.Target)+".", "localhost", "127.0.0.1").Replace(script)))
	agent := suite.Serve(t, strings.Replace(db.Target, "root@", "agent:change-me@", 1), "--allow-all", "--write", "--deny", "payments")
	agent.WantRows("SELECT id, name FROM customers", `[[1,"Ann"]]`)
	agent.WantError("SELECT email FROM customers", engine.SQLError, "denied")
	agent.WantError("SELECT * FROM customers", engine.SQLError, "denied")
	agent.WantError("SELECT * FROM payments", engine.TableNotFound)
	WantText(t, agent.Call("describe_table", Args{"table_name": "customers"}).Text, "country")
	for _, tool := range []string{"sample_table", "profile_table"} {
		WantText(t, agent.Call(tool, Args{"table_name": "customers"}).Text, "Ann")
	}
	WantText(t, agent.Call("find_value", Args{"value": "ann"}).Text, "customers.name")
	wantField(t, agent.Call("write_query", Args{"query": "INSERT INTO orders VALUES (NULL); DELETE FROM orders WHERE id = 1"}), "affected_rows", "2")

	agent = suite.Serve(t, strings.Replace(db.Target, "root@", "agent:change-me@", 1), "--allow-all", "--write", "--deny-column", "customers.email")
	wantField(t, agent.Call("write_query", Args{"query": "UPDATE customers SET country = 'FR' WHERE id = 1"}), "affected_rows", "1")
}

func TestATableThatTheAccountSeesButMayNotRead(t *testing.T) {
	db := suite.Create(t, `CREATE TABLE orders (id int PRIMARY KEY); INSERT INTO orders VALUES (1);
		CREATE TABLE unread (id int, FOREIGN KEY (id) REFERENCES orders (id) ON DELETE CASCADE); INSERT INTO unread VALUES (1)`)
	target := newAccount(t, db, "x", "", "orders")
	Check(t, db.Exec(fmt.Sprintf("GRANT INSERT, DELETE ON orders TO reader_%s@'127.0.0.1'; GRANT REFERENCES, TRIGGER ON * TO reader_%[1]s@'127.0.0.1'", path.Base(db.Target))))
	agent := suite.Serve(t, target, "--allow-all", "--write", "--approve", "never")
	if listing := agent.Call("list_tables", Args{}).Text; strings.Contains(listing, "unread") || !strings.Contains(listing, "orders") {
		t.Errorf("the listing is %s", listing)
	}
	inserted := agent.Call("write_query", Args{"query": "INSERT INTO orders VALUES (2)"})
	if countsCascades(t, db) {
		WantText(t, agent.Call("undo_write", Args{"id": strings.Trim(inserted.Field("undo"), `"`)}).Text, "unread", "can GRANT")
		return
	}
	WantText(t, inserted.Text, "cannot be undone", "may not read")
	WantText(t, agent.Call("write_query", Args{"query": "DELETE FROM orders WHERE id = 1"}).Text, "STATEMENT_REFUSED", "GRANT SELECT")
}

func countsCascades(t *testing.T, db *lab.Database) bool {
	shown, err := db.Query("SHOW VARIABLES LIKE 'innodb_native_foreign_keys'")
	Check(t, err)
	return len(shown) > 0
}

func TestATableOfWhichTheAccountMayReadSomeColumns(t *testing.T) {
	db := suite.Create(t, `CREATE TABLE orders (id int PRIMARY KEY); CREATE TABLE carts (id int PRIMARY KEY); INSERT INTO carts VALUES (1);
		CREATE TABLE cards (pin int, id int PRIMARY KEY, pays int, FOREIGN KEY (pays) REFERENCES orders (id) ON DELETE SET NULL);
		CREATE TABLE coupons (id int PRIMARY KEY, cart int, FOREIGN KEY (cart) REFERENCES carts (id) ON DELETE CASCADE)`)
	target := newAccount(t, db, "x", "", "orders")
	for _, rights := range []string{"INSERT, DELETE ON orders", "SELECT, DELETE ON carts", "SELECT (id, pays), UPDATE (pays) ON cards", "SELECT (id) ON coupons", "REFERENCES, TRIGGER ON *"} {
		Check(t, db.Exec(fmt.Sprintf("GRANT %s TO reader_%s@'127.0.0.1'", rights, path.Base(db.Target))))
	}
	agent := suite.Serve(t, target, "--allow-all", "--write", "--approve", "never")
	inserted := agent.Call("write_query", Args{"query": "INSERT INTO orders VALUES (2)"})
	wantField(t, agent.Call("undo_write", Args{"id": strings.Trim(inserted.Field("undo"), `"`)}), "affected_rows", "1")

	Check(t, db.Exec("INSERT INTO orders VALUES (3); INSERT INTO cards VALUES (1234, 1, NULL)"))
	WantText(t, agent.Call("write_query", Args{"query": "UPDATE cards SET pays = 3 WHERE id = 1"}).Text, "cannot be undone", "may not read cards.pin")

	deleted := agent.Call("write_query", Args{"query": "DELETE FROM carts WHERE id = 1"})
	if countsCascades(t, db) {
		wantField(t, deleted, "affected_rows", "1")
	} else {
		WantText(t, deleted.Text, "STATEMENT_REFUSED", "GRANT SELECT")
	}
}

func TestRightsThatComeThroughARoleAreSeen(t *testing.T) {
	db := suite.Create(t, "CREATE TABLE orders (id int); CREATE TABLE other (id int); CREATE VIEW recent AS SELECT id FROM orders")
	target := newAccount(t, db, "x", "", "other")
	preposition := "TO"
	if labServer().MariaDB {
		preposition = "FOR"
	}
	Check(t, db.Exec(fmt.Sprintf(`CREATE ROLE role_%s; GRANT SELECT ON * TO role_%[1]s; GRANT role_%[1]s TO reader_%[1]s@'127.0.0.1';
		SET DEFAULT ROLE role_%[1]s %s reader_%[1]s@'127.0.0.1'`, path.Base(db.Target), preposition)))
	WantText(t, suite.Serve(t, target, "--allow-all").Call("list_tables", Args{}).Text, "orders")
}

func TestEachWayToLogIn(t *testing.T) {
	// It is longer than a challenge, with which some methods mask it.
	const password = "a-password-of-more-than-twenty-bytes"
	db := suite.Create(t, "")
	methods := []string{"WITH caching_sha2_password BY '%s'", "WITH sha256_password BY '%s'"}
	if labServer().MariaDB {
		Check(t, db.Exec("INSTALL SONAME 'auth_ed25519'"))
		methods = []string{
			"VIA mysql_native_password USING PASSWORD('%s')",
			"VIA ed25519 USING PASSWORD('%s')",
			"VIA unix_socket OR ed25519 USING PASSWORD('%s')",
			"VIA ed25519 USING PASSWORD('another') OR mysql_native_password USING PASSWORD('%s')",
		}
	}
	transports := []string{"", "?ssl-mode=DISABLED", "?socket=" + labServer().Socket}
	for i, method := range methods {
		for j, transport := range transports {
			t.Run(fmt.Sprint(method, j), func(t *testing.T) {
				user := fmt.Sprintf("%s_%d_%d", path.Base(db.Target), i, j)
				Check(t, db.Exec("CREATE USER "+user+"@localhost IDENTIFIED "+fmt.Sprintf(method, password)+"; GRANT SELECT ON * TO "+user+"@localhost"))
				as := func(password string) *Agent {
					return suite.Serve(t, strings.Replace(db.Target, "root@", user+":"+password+"@", 1)+transport, "--allow-all")
				}
				// By the second time, MySQL has cached the password's hash.
				for range 2 {
					as(password).WantRows("SELECT current_user()", `[["`+user+`@localhost"]]`)
				}
				as("wrong").WantError("SELECT 1", engine.Unavailable, "Access denied")
			})
		}
	}
}
