package e2e

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "sqlward/internal/engine/enginetest"
)

const audience = "https://db.example/mcp"

var base64URL = base64.RawURLEncoding.EncodeToString

type localIssuer struct {
	url        string
	key        ed25519.PrivateKey
	keyFetches *atomic.Int32
	// keysFault, if set, answers in place of the keys.
	keysFault *atomic.Pointer[http.HandlerFunc]
}

// startIssuer publishes its metadata at one path only.
func startIssuer(t *testing.T, metadataPath string) localIssuer {
	public, private, err := ed25519.GenerateKey(nil)
	Check(t, err)
	fetches := &atomic.Int32{}
	keysFault := &atomic.Pointer[http.HandlerFunc]{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case metadataPath:
			_, _ = fmt.Fprintf(w, `{"issuer":"http://%s","jwks_uri":"http://%[1]s/keys"}`, r.Host)
		case "/keys":
			fetches.Add(1)
			if fault := keysFault.Load(); fault != nil {
				(*fault)(w, r)
				return
			}
			_, _ = fmt.Fprintf(w, `{"keys":[{"kty":"OKP","crv":"Ed25519","x":%q}]}`, base64URL(public))
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return localIssuer{server.URL, private, fetches, keysFault}
}

// jwt is good but for the changes.
func (i localIssuer) jwt(changes Args) string {
	claims := Args{"iss": i.url, "aud": audience, "sub": "ada", "scope": "profile sql:read", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	payload, _ := json.Marshal(claims)
	signed := base64URL([]byte(`{"alg":"EdDSA"}`)) + "." + base64URL(payload)
	return signed + "." + base64URL(ed25519.Sign(i.key, []byte(signed)))
}

func (i localIssuer) guarding(t *testing.T) endpoint {
	return listen(t, "--demo", "--oauth-issuer", i.url, "--oauth-audience", audience, "--oauth-scope", "sql:read")
}

func TestOAuthTellsWhereToGetATokenAndAuditsItsSubject(t *testing.T) {
	for _, path := range []string{"/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"} {
		issuer := startIssuer(t, path)
		s := issuer.guarding(t).as("")
		WantText(t, s.send("/mcp", pingRequest), "401 Unauthorized", `resource_metadata="https://db.example/.well-known/oauth-protected-resource/mcp", scope="sql:read"`)
		WantText(t, s.send("/.well-known/oauth-protected-resource/mcp", ""), `"resource":"`+audience, `"authorization_servers":["`+issuer.url, `["sql:read"]`)
		ada := s.as(issuer.jwt(nil))
		robot := s.as(issuer.jwt(Args{"sub": nil, "client_id": "robot", "scope": nil, "scp": []string{"sql:read"}, "aud": []string{"other", audience}}))
		WantText(t, ada.agent().query("SELECT 1").Text+robot.agent().query("SELECT 2").Text, "[[1]]", "[[2]]")
		WantText(t, s.auditLog(), `"caller":"oauth:ada"`, `"caller":"oauth:robot"`)

		e := ada.stream(t.Context(), "/sse")
		WantText(t, robot.send(e.endpoint, pingRequest), "404 Not Found")
		WantText(t, s.as(issuer.jwt(Args{"jti": "renewed"})).send(e.endpoint, pingRequest), "202 Accepted")
	}
}

// wantBadTokensRefused sends those that no key could save.
func (i localIssuer) wantBadTokensRefused(t *testing.T, s endpoint) {
	t.Helper()
	payload := strings.Split(i.jwt(nil), ".")[1]
	for fault, jwt := range map[string]string{
		"expired":          i.jwt(Args{"exp": time.Now().Add(-time.Minute).Unix()}),
		"endless":          i.jwt(Args{"exp": nil}),
		"early":            i.jwt(Args{"nbf": time.Now().Add(time.Hour).Unix()}),
		"foreign issuer":   i.jwt(Args{"iss": i.url + "/other"}),
		"foreign audience": i.jwt(Args{"aud": audience + "/other"}),
		"no audience":      i.jwt(Args{"aud": nil}),
		"no subject":       i.jwt(Args{"sub": nil}),
		"unsigned":         base64URL([]byte(`{"alg":"none"}`)) + "." + payload + ".",
		"shared secret":    base64URL([]byte(`{"alg":"HS256"}`)) + "." + payload + ".AAAA",
		"no JWT":           "a.b.c",
	} {
		WantText(t, fault+s.as(jwt).send("/mcp", pingRequest), "401 Unauthorized", `error="invalid_token"`)
	}
}

func TestOAuthRefusesEveryOtherJWT(t *testing.T) {
	issuer := startIssuer(t, "/.well-known/openid-configuration")
	s := issuer.guarding(t)
	issuer.wantBadTokensRefused(t, s)
	WantText(t, s.as(issuer.jwt(Args{"scope": "sql:reader"})).send("/mcp", pingRequest), "403 Forbidden", `error="insufficient_scope"`, `scope="sql:read"`)
	WantText(t, s.rejections(), "the token has expired", `"caller":"oauth:ada"`, `"status":403,"reason":"the token lacks the scope sql:read"`)
}

func TestWrongKeysDoNotHammerTheIssuer(t *testing.T) {
	t.Parallel()
	issuer := startIssuer(t, "/.well-known/openid-configuration")
	s, started := issuer.guarding(t), time.Now()
	issuer.key = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			for range 2 {
				WantText(t, s.as(issuer.jwt(nil)).send("/mcp", pingRequest), "401 Unauthorized", `error="invalid_token"`)
			}
		})
	}
	callers.Wait()
	if fetches, took := issuer.keyFetches.Load(), time.Since(started); float64(fetches) > 1+took.Seconds() {
		t.Errorf("the keys were fetched %d times in %s", fetches, took)
	}
}

func TestABrokenIssuerLetsNobodyIn(t *testing.T) {
	issuer := startIssuer(t, "/nowhere")
	s := issuer.guarding(t)
	WantText(t, s.as(issuer.jwt(nil)).send("/mcp", pingRequest), "503 Service Unavailable", "Retry-After:[5]")
	issuer.wantBadTokensRefused(t, s)
}

// replyAfterFetch pings until the keys are fetched anew. For a moment after a fetch, go-oidc hands its outcome to new requests too.
func (i localIssuer) replyAfterFetch(s endpoint) (reply string) {
	before := i.keyFetches.Load()
	for range 100 {
		reply = s.send("/mcp", pingRequest)
		if i.keyFetches.Load() > before {
			return reply
		}
		time.Sleep(10 * time.Millisecond)
	}
	return "no keys were fetched"
}

func TestAGoodTokenIsNotCalledBadWhileTheKeysCannotBeHad(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]http.HandlerFunc{
		"error":   func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) },
		"page":    func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "<h1>Back soon</h1>") },
		"hang-up": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			issuer := startIssuer(t, "/.well-known/openid-configuration")
			s := issuer.guarding(t)
			ada := s.as(issuer.jwt(nil))
			issuer.keysFault.Store(&fault)
			WantText(t, ada.send("/mcp", pingRequest), "503 Service Unavailable", "Retry-After:[5]")
			issuer.wantBadTokensRefused(t, s)

			issuer.keysFault.Store(nil)
			WantText(t, issuer.replyAfterFetch(ada), "200 OK")

			issuer.keysFault.Store(&fault)
			issuer.key = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
			WantText(t, issuer.replyAfterFetch(s.as(issuer.jwt(nil))), "503 Service Unavailable")
			WantText(t, ada.send("/mcp", pingRequest), "200 OK")
		})
	}
}

const (
	entraClientID = "11111111-2222-3333-4444-555555555555"
	entraURI      = "api://" + entraClientID
)

func TestOAuthTakesEntrasTokens(t *testing.T) {
	t.Parallel()
	v2 := startIssuer(t, "/.well-known/openid-configuration")
	v1 := startIssuer(t, "/.well-known/openid-configuration")
	s := listen(t, "--demo", "--oauth-issuer", v2.url+","+v1.url, "--oauth-audience", entraURI+","+audience+","+entraClientID,
		"--oauth-scope", entraURI+"/sql.read", "--oauth-role", "Sql.Robot")
	WantText(t, s.send("/.well-known/oauth-protected-resource/mcp", ""), `"resource":"`+audience, `"authorization_servers":["`+v2.url+`"]`, entraURI+"/sql.read")
	entra := func(from localIssuer, changes Args) endpoint {
		claims := Args{"aud": entraClientID, "scope": nil, "azp": "client"}
		maps.Copy(claims, changes)
		return s.as(from.jwt(claims))
	}
	robot := []string{"Other", "Sql.Robot"}
	for _, c := range []struct {
		name   string
		caller endpoint
		want   string
	}{
		{"v2 user", entra(v2, Args{"scp": "other sql.read"}), "200 OK"},
		{"v1 user", entra(v1, Args{"aud": entraURI, "scp": "sql.read"}), "200 OK"},
		{"v2 application", entra(v2, Args{"roles": robot}), "200 OK"},
		{"v1 application", entra(v1, Args{"aud": entraURI, "roles": robot, "azp": nil, "appid": "client"}), "200 OK"},
		{"application with no role", entra(v2, nil), "lacks the role Sql.Robot"},
		{"role named as the scope", entra(v2, Args{"roles": []string{"sql.read"}}), "lacks the role"},
		{"user with the role", entra(v2, Args{"scp": "other", "roles": robot}), "lacks the scope"},
		{"ID token", entra(v2, Args{"roles": robot, "azp": nil}), "lacks the scope"},
		{"another API's", entra(v2, Args{"aud": "api://other", "scp": "sql.read"}), "401 Unauthorized"},
		{"the other issuer's key", entra(v1, Args{"iss": v2.url, "scp": "sql.read"}), "401 Unauthorized"},
	} {
		WantText(t, c.name+c.caller.send("/mcp", pingRequest, "Host", "db.example"), c.want)
	}
	ada, namesake := entra(v2, Args{"scp": "sql.read"}), entra(v1, Args{"scp": "sql.read"})
	WantText(t, ada.send("/mcp", pingRequest, "Host", entraClientID), "foreign Host")
	WantText(t, namesake.send(ada.stream(t.Context(), "/sse").endpoint, pingRequest), "404 Not Found")
}

func TestARoleAloneAdmitsApplicationsOnly(t *testing.T) {
	issuer := startIssuer(t, "/.well-known/openid-configuration")
	s := listen(t, "--demo", "--oauth-issuer", issuer.url, "--oauth-audience", audience, "--oauth-role", "robot")
	WantText(t, s.as(issuer.jwt(Args{"scope": nil, "azp": "client", "roles": []string{"robot"}})).send("/mcp", pingRequest), "200 OK")
	WantText(t, s.as(issuer.jwt(nil)).send("/mcp", pingRequest), "403 Forbidden", "not an application's")
}
