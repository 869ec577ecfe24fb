package mysql

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"

	client "github.com/go-sql-driver/mysql"

	"sqlward/internal/engine"
	"sqlward/internal/engine/nearby"
)

// optionNames maps the spellings of the servers' own clients, of JDBC and of Go's driver to one, without their - and _.
var optionNames = map[string]string{
	"socket": "socket", "unixsocket": "socket", "sslmode": "mode", "ssl": "mode", "tls": "mode", "usessl": "mode",
	"sslca": "ca", "sslcert": "cert", "sslkey": "key",
	// The session's character set and time zone are fixed, so these ask for nothing.
	"charset": "", "parsetime": "", "servertimezone": "",
}

var bare = strings.NewReplacer("-", "", "_", "")

// parseURL quotes nothing of the URL in its errors, since a mistyped password can end up in any part.
func parseURL(target string) (*client.Config, error) {
	address, err := url.Parse(engine.EscapeCredentials(target))
	if err != nil {
		return nil, errors.New("the URL is not of the form mysql://user:password@host:port/database")
	}
	// An option that is dropped or overruled in silence could be the one that asks for TLS.
	given, err := url.ParseQuery(address.RawQuery)
	if err != nil {
		return nil, errors.New("the URL's options are not of the form ?name=value&name=value")
	}
	options := map[string]string{}
	for key, values := range given {
		name, known := optionNames[bare.Replace(strings.ToLower(key))]
		if !known {
			return nil, errors.New("the URL has an option other than ssl-mode, ssl-ca, ssl-cert, ssl-key and socket")
		}
		if _, repeated := options[name]; name != "" && (repeated || len(values) > 1) {
			return nil, errors.New("the URL gives an option twice, perhaps in two spellings")
		}
		options[name] = values[0]
	}
	config, host := client.NewConfig(), cmp.Or(address.Hostname(), "localhost")
	password, _ := address.User.Password()
	config.User, config.Passwd = cmp.Or(address.User.Username(), os.Getenv("USER")), cmp.Or(password, os.Getenv("MYSQL_PWD"))
	config.Net, config.Addr, config.DBName = "tcp", net.JoinHostPort(host, cmp.Or(address.Port(), "3306")), strings.Trim(address.Path, "/")
	mode := "preferred"
	if options["socket"] != "" {
		config.Net, config.Addr, mode = "unix", options["socket"], "disabled"
	}
	if options["ca"] != "" {
		mode = "verifyca"
	}
	mode = bare.Replace(strings.ToLower(cmp.Or(options["mode"], mode)))
	config.AllowFallbackToPlaintext = mode == "preferred" || mode == "prefer"
	config.TLS, err = tlsConfig(mode, host, options)
	return config, err
}

func tlsConfig(mode, host string, options map[string]string) (*tls.Config, error) {
	config := &tls.Config{ServerName: host}
	if path := options["ca"]; path != "" {
		pem, err := os.ReadFile(path)
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("ssl-ca: %w", cmp.Or(err, errors.New("the file holds no certificate")))
		}
	}
	if options["cert"] != "" {
		pair, err := tls.LoadX509KeyPair(options["cert"], cmp.Or(options["key"], options["cert"]))
		if err != nil {
			return nil, fmt.Errorf("ssl-cert and ssl-key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	if config.RootCAs != nil && strings.HasPrefix(mode, "require") {
		mode = "verifyca"
	}
	switch mode {
	case "disabled", "disable", "false":
		return nil, nil
	case "preferred", "prefer", "required", "require", "skipverify":
		config.InsecureSkipVerify = true
	case "verifyca":
		config.InsecureSkipVerify, config.VerifyConnection = true, func(state tls.ConnectionState) error {
			chain := x509.VerifyOptions{Roots: config.RootCAs, Intermediates: x509.NewCertPool()}
			for _, certificate := range state.PeerCertificates[1:] {
				chain.Intermediates.AddCert(certificate)
			}
			_, err := state.PeerCertificates[0].Verify(chain)
			return err
		}
	case "verifyidentity", "verifyfull", "true":
	default:
		return nil, errors.New("ssl-mode must be DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY")
	}
	return config, nil
}

// A meteredSocket bounds a row, which the driver would read whole however large it is.
type meteredSocket struct {
	net.Conn
	// received counts the bytes since the last row or statement.
	received int
	overrun  bool
}

// maxReceived allows for the framing of packets and of TLS.
const maxReceived = engine.MaxValueBytes + engine.MaxValueBytes/16

func (s *meteredSocket) Read(buffer []byte) (int, error) {
	if s.received > maxReceived {
		s.overrun = true
		return 0, engine.TooLarge()
	}
	n, err := s.Conn.Read(buffer)
	s.received += n
	return n, err
}

// socketKey holds in a context the meteredSocket for dialMetered to connect.
type socketKey struct{}

func dialMetered(ctx context.Context, network, address string) (net.Conn, error) {
	dialled, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	socket := ctx.Value(socketKey{}).(*meteredSocket)
	socket.Conn = nearby.Wrap(dialled)
	return socket, nil
}
