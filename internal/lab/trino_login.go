package lab

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"math/big"
	"net"
	"strings"
	"time"

	"golang.org/x/crypto/bcrypt"
)

// trinoLogin returns a key with its certificate for loopback, and the hash of TrinoPassword.
func trinoLogin() (certificate, password string, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return "", "", err
	}
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1),
		Subject:      pkix.Name{CommonName: "lab"},
		IPAddresses:  []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore:    time.Now().Add(-time.Hour),
		NotAfter:     time.Now().Add(24 * time.Hour),
	}
	signed, signErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, keyErr := x509.MarshalPKCS8PrivateKey(key)
	hash, hashErr := bcrypt.GenerateFromPassword([]byte(TrinoPassword), 8)
	certificate = string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})) + string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}))
	// Trino knows bcrypt by this spelling alone.
	return certificate, strings.Replace(string(hash), "$2a$", "$2y$", 1), errors.Join(signErr, keyErr, hashErr)
}

const trinoTokenKey = "a key of thirty-two bytes or more, for the lab alone"

// TrinoToken returns a JWT with which a user logs in.
func TrinoToken(user string) string {
	encode := base64.RawURLEncoding.EncodeToString
	claims := encode([]byte(`{"alg":"HS256"}`)) + "." + encode([]byte(`{"sub":"`+user+`"}`))
	signature := hmac.New(sha256.New, []byte(trinoTokenKey))
	signature.Write([]byte(claims))
	return claims + "." + encode(signature.Sum(nil))
}
