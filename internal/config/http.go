package config

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"sqlward/internal/engine"
)

// HTTP is how to serve over HTTP. With no Address, the server speaks on stdio.
type HTTP struct {
	Address string
	// Loopback is true if only this machine can connect.
	Loopback, NoAuth bool
	// Hosts are the names, beside loopback's, that Host and Origin may hold.
	Hosts           []string
	TLSCert, TLSKey string
	OAuth           OAuth
}

// OAuth tells which JWTs to accept. With no Issuer, none is.
type OAuth struct {
	Issuer, Audience string
	Scopes           []string
}

func (f ServerFlags) http() (HTTP, error) {
	if f.HTTP == "" {
		return HTTP{}, nil
	}
	address := f.HTTP
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if _, badPort := strconv.ParseUint(port, 10, 16); err != nil || badPort != nil {
		return HTTP{}, errors.New("--http takes a port, or a host and a port, such as :8777 or 0.0.0.0:8777")
	}
	host = cmp.Or(host, "127.0.0.1")
	h := HTTP{
		Address:  net.JoinHostPort(host, port),
		Loopback: engine.IsLoopback(host),
		NoAuth:   f.NoAuth,
		Hosts:    append([]string{host}, f.AllowHost...),
		TLSCert:  f.TLSCert,
		TLSKey:   f.TLSKey,
		OAuth:    OAuth{f.OAuthIssuer, f.OAuthAudience, f.OAuthScope},
	}
	audience, err := url.Parse(f.OAuthAudience)
	hasAudience := err == nil && audience.Host != ""
	if hasAudience {
		h.Hosts = append(h.Hosts, audience.Hostname())
	}
	return h, cmp.Or(
		unless(!strings.ContainsFunc(f.Token, unicode.IsSpace), "--token must hold no space"),
		unless(!h.NoAuth || h.Loopback, "--no-auth works on loopback only"),
		unless((f.TLSCert == "") == (f.TLSKey == ""), "--tls-cert and --tls-key go together"),
		unless(f.OAuthIssuer != "" || f.OAuthAudience == "" && len(f.OAuthScope) == 0, "--oauth-audience and --oauth-scope need --oauth-issuer"),
		unless(f.OAuthIssuer == "" || SafeURL(f.OAuthIssuer), "--oauth-issuer must be an https:// URL"),
		unless(f.OAuthIssuer == "" || hasAudience, "--oauth-issuer needs --oauth-audience, this server's public URL, such as https://db.example/mcp"),
	)
}

// SafeURL reports whether what comes from a URL cannot have been changed on the way.
func SafeURL(text string) bool {
	address, err := url.Parse(text)
	return err == nil && (address.Scheme == "https" || address.Scheme == "http" && engine.IsLoopback(address.Hostname()))
}
