package lab

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/trinodb/trino-go-client/trino"
)

// TrinoServer is a Lab with a cluster of one node. Each database is a schema of the catalog memory. It also has the catalogs tpch and iceberg.
type TrinoServer struct {
	Port int
	// TLSPort asks for the password of TrinoUser or a TrinoToken, and Certificate is the path of its certificate.
	TLSPort     int
	Certificate string

	folder string
	daemon *daemon
	count  atomic.Int32
}

// The login of a TrinoServer's TLSPort.
const (
	TrinoUser     = "reader"
	TrinoPassword = "p@ss word"
)

// Trino starts the server in the conda environment that $SQLWARD_TEST_TRINO names.
func Trino() (*TrinoServer, error) {
	prefix := os.Getenv("SQLWARD_TEST_TRINO")
	if prefix == "" {
		return nil, errors.New("$SQLWARD_TEST_TRINO is not set; make trino installs the server, and sets it")
	}
	s := &TrinoServer{}
	var err, tlsErr, folderErr error
	s.Port, err = FreePort()
	s.TLSPort, tlsErr = FreePort()
	s.folder, folderErr = os.MkdirTemp("", "sqlward-trino-")
	if err := cmp.Or(err, tlsErr, folderErr); err != nil {
		return nil, err
	}
	home := filepath.Join(prefix, "opt", "trino-server")
	if err := s.configure(home); err != nil {
		return nil, err
	}
	// A test is over before the better compiler would pay.
	java := exec.Command(filepath.Join(prefix, "bin", "java"), "-Xmx2G", "-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=512M", "-Dfile.encoding=UTF-8",
		"-Djdk.attach.allowAttachSelf=true", "-Dconfig=etc/config.properties", "-cp", filepath.Join(home, "lib", "*"), "io.trino.server.TrinoServer")
	java.Dir = s.folder
	s.daemon, err = startDaemon(java, func(context.Context) error {
		_, err := s.Query("memory", "default", "SELECT count(*) FROM tpch.tiny.region")
		return err
	})
	return s, err
}

func (s *TrinoServer) configure(home string) error {
	certificate, password, err := trinoLogin()
	if err != nil {
		return err
	}
	s.Certificate = filepath.Join(s.folder, "etc", "server.pem")
	files := map[string]string{
		"config.properties": fmt.Sprintf("coordinator=true\nnode.environment=lab\nnode.bind-ip=127.0.0.1\nnode.internal-address=127.0.0.1\nplugin.dir=plugin\n"+
			"http-server.http.port=%d\ndiscovery.uri=http://127.0.0.1:%[1]d\nhttp-server.log.enabled=false\nhttp-server.https.enabled=true\nhttp-server.https.port=%d\n"+
			"http-server.https.keystore.path=etc/server.pem\nhttp-server.authentication.type=PASSWORD,JWT\nhttp-server.authentication.jwt.key-file=etc/token.key\n"+
			"http-server.authentication.allow-insecure-over-http=true\n"+
			"internal-communication.shared-secret=lab\n", s.Port, s.TLSPort),
		"server.pem":                        certificate,
		"token.key":                         base64.StdEncoding.EncodeToString([]byte(trinoTokenKey)),
		"passwords":                         TrinoUser + ":" + password + "\n",
		"password-authenticator.properties": "password-authenticator.name=file\nfile.password-file=etc/passwords\n",
		"catalog/tpch.properties":           "connector.name=tpch\n",
		"catalog/memory.properties":         "connector.name=memory\n",
		"catalog/iceberg.properties":        "connector.name=iceberg\niceberg.catalog.type=TESTING_FILE_METASTORE\nhive.metastore.catalog.dir=" + filepath.Join(s.folder, "lake") + "\n",
	}
	err = errors.Join(os.MkdirAll(filepath.Join(s.folder, "etc", "catalog"), 0o700), os.Mkdir(filepath.Join(s.folder, "plugin"), 0o700))
	for name, content := range files {
		err = cmp.Or(err, os.WriteFile(filepath.Join(s.folder, "etc", name), []byte(content), 0o600))
	}
	// The functions of ml are not known to be pure.
	for _, plugin := range []string{"tpch", "memory", "iceberg", "password-authenticators", "ml"} {
		err = cmp.Or(err, os.Symlink(filepath.Join(home, "plugin", plugin), filepath.Join(s.folder, "plugin", plugin)))
	}
	return err
}

// Name implements Lab.
func (*TrinoServer) Name() string { return "trino" }

// Close implements Lab.
func (s *TrinoServer) Close() {
	s.daemon.stop(os.Kill)
	_ = os.RemoveAll(s.folder)
}

// Query runs one statement through the makers' client.
func (s *TrinoServer) Query(catalog, schema, query string) ([][]string, error) {
	connector, err := trino.NewConnector(&trino.Config{ServerURI: fmt.Sprintf("http://owner@127.0.0.1:%d", s.Port), Catalog: catalog, Schema: schema, TimeZone: "UTC"})
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(connector)
	defer db.Close()
	return queryText(db, query)
}

var (
	// constraints matches what the other engines' scripts have, and Trino has not.
	constraints = regexp.MustCompile(`,\s*(PRIMARY KEY|UNIQUE) \([^)]*\)|,\s*FOREIGN KEY \([^)]*\) REFERENCES \w+ \([^)]*\)| PRIMARY KEY| NOT NULL\b| DEFAULT '\w*'| CHECK \([^)]*\)`)
	// statements takes the text up to a semicolon that stands outside quotes.
	statements = regexp.MustCompile(`(?:'[^']*'|[^;'])+`)
)

// Create implements Lab.
func (s *TrinoServer) Create(script string) (*Database, error) { return s.CreateIn("memory", script) }

// CreateIn is Create in any catalog. It leaves out a script's keys and indexes.
func (s *TrinoServer) CreateIn(catalog, script string) (*Database, error) {
	schema := fmt.Sprintf("lab%d", s.count.Add(1))
	query := func(query string) ([][]string, error) { return s.Query(catalog, schema, query) }
	db := &Database{
		Target: fmt.Sprintf("trino://agent@127.0.0.1:%d/%s/%s", s.Port, catalog, schema),
		Query:  query,
		Exec: func(script string) error {
			for _, statement := range statements.FindAllString(constraints.ReplaceAllString(script, ""), -1) {
				if statement = strings.TrimSpace(statement); statement == "" || strings.HasPrefix(statement, "CREATE INDEX") {
					continue
				}
				if _, err := query(strings.ReplaceAll(statement, " TEXT", " VARCHAR")); err != nil {
					return fmt.Errorf("%.200s: %w", statement, err)
				}
			}
			return nil
		},
		Dump: func() (string, error) { return dumpTrino(query) },
	}
	return db, db.Exec("CREATE SCHEMA " + schema + ";" + script)
}

// dumpTrino has the columns and each table's number of rows, which is all that a statement can change in the catalog memory.
func dumpTrino(query func(string) ([][]string, error)) (string, error) {
	tables, err := query("SELECT table_name FROM information_schema.tables WHERE table_schema = current_schema AND table_type = 'BASE TABLE'")
	arms := []string{"SELECT table_name || '.' || column_name, 0 FROM information_schema.columns WHERE table_schema = current_schema"}
	for _, table := range tables {
		arms = append(arms, fmt.Sprintf(`SELECT '%s', count(*) FROM "%[1]s"`, table[0]))
	}
	rows, rowsErr := query(strings.Join(arms, " UNION ALL ") + " ORDER BY 1")
	return fmt.Sprint(rows), cmp.Or(err, rowsErr)
}
