package trino

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/trinodb/trino-go-client/trino"

	"sqlward/internal/engine"
	"sqlward/internal/engine/address"
)

// A target is a URL, read.
type target struct {
	home
	base *url.URL
	user string
	// secret is a token if bearer is true, and otherwise a password.
	secret string
	bearer bool
	// tls holds only the settings for that.
	tls trino.Config
}

var errForm = errors.New("a Trino URL has the form trino://USER@HOST:PORT/CATALOG, or with /SCHEMA at its end")

// optionNames gives the one name of each option that has several spellings.
var optionNames = map[string]string{
	"user": "user", "password": "password", "accesstoken": "token", "ssl": "ssl", "sslmode": "sslmode", "sslverification": "verification",
	"sslrootcert": "sslrootcert", "sslcertpath": "sslrootcert", "sslcert": "sslcert", "sslkey": "sslkey",
}

func readTarget(text string, options engine.Options) (*target, error) {
	parsed, err := address.Parse(text)
	if err != nil {
		return nil, err
	}
	settings := address.Settings{}
	for _, option := range parsed.Options {
		if optionNames[option.Key] == "" {
			return nil, fmt.Errorf("option number %d of the URL is none of %s", option.Place, strings.Join(slices.Sorted(maps.Keys(optionNames)), ", "))
		}
		if err := settings.Add(optionNames[option.Key], option.Value); err != nil {
			return nil, err
		}
	}
	location, err := url.Parse("//" + parsed.Location)
	if err != nil || location.Hostname() == "" {
		return nil, errForm
	}
	t := &target{user: cmp.Or(location.User.Username(), settings.Take("user"))}
	t.catalog, t.schema, _ = strings.Cut(strings.ToLower(strings.Trim(location.Path, "/")), "/")
	if t.catalog == "" || strings.Contains(t.catalog, ".") || strings.Contains(t.schema, "/") {
		return nil, errForm
	}
	if err := address.CheckNames(location.Host, t.user, t.catalog, t.schema); err != nil {
		return nil, err
	}
	password, _ := location.User.Password()
	token := strings.TrimSpace(cmp.Or(options.AuthToken, settings.Take("token")))
	t.secret = cmp.Or(token, password, settings.Take("password"))
	// A token tells who its holder is.
	t.bearer = token != "" || t.user == ""
	hasSecret := t.secret+options.Route.PasswordCommand != ""
	if t.user == "" && !hasSecret {
		return nil, errForm
	}
	return t, t.chooseTLS(location, settings, hasSecret)
}

// chooseTLS turns it on for a secret, and on its usual ports. Unless told otherwise, it then checks the certificate and the host.
func (t *target) chooseTLS(location *url.URL, settings address.Settings, hasSecret bool) error {
	mode, known := address.ParseTLSMode(settings.Take("sslmode"))
	if !known || mode == address.TLSAllowed || mode == address.TLSPreferred {
		return errors.New("sslmode must be disable, require, verify-ca or verify-full")
	}
	ssl := settings.Take("ssl")
	t.tls = trino.Config{
		SSLCertPath:       settings.Take("sslrootcert"),
		SSLClientCertPath: settings.Take("sslcert"),
		SSLClientKeyPath:  settings.Take("sslkey"),
		SSLVerification:   cmp.Or(strings.ToUpper(settings.Take("verification")), map[address.TLSMode]string{address.TLSRequired: "NONE", address.TLSVerifyCA: "CA"}[mode]),
	}
	off := mode == address.TLSDisabled || address.IsFalse(ssl)
	asked := mode > address.TLSDisabled || address.IsTrue(ssl) || t.tls.SSLCertPath+t.tls.SSLClientCertPath+t.tls.SSLVerification != ""
	switch {
	case ssl != "" && !address.IsTrue(ssl) && !address.IsFalse(ssl):
		return errors.New("ssl must be true or false")
	case off && asked:
		return errors.New("one of the URL's options asks for TLS and another switches it off")
	case off && hasSecret && !address.IsLoopback(location.Hostname()):
		return errors.New("the password or the token would travel in clear text; leave TLS on")
	case !off && (asked || hasSecret || location.Port() == "443" || location.Port() == "8443"):
		t.base = &url.URL{Scheme: "https", Host: net.JoinHostPort(location.Hostname(), cmp.Or(location.Port(), "443"))}
	default:
		t.base = &url.URL{Scheme: "http", Host: net.JoinHostPort(location.Hostname(), cmp.Or(location.Port(), "8080"))}
	}
	return nil
}
