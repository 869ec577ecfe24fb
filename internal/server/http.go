package server

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"
	"unicode/utf8"

	"sqlward/internal/audit"
	"sqlward/internal/config"
	"sqlward/internal/server/auth"
	"sqlward/internal/tools"
)

const (
	headerTimeout = 10 * time.Second
	// transferTimeout bounds the reading of a body, and each write to a client.
	transferTimeout = 30 * time.Second
	idleTimeout     = 2 * time.Minute
	maxHeaderBytes  = 64 << 10
)

// An HTTPServer serves MCP over Streamable HTTP and SSE.
type HTTPServer struct {
	server        *Server
	settings      config.HTTP
	log           *slog.Logger
	audit         *audit.Log
	listener      net.Listener
	metrics       *metrics
	guard         *auth.Guard
	streams       streams
	cancellations *cancellations
	// questions holds each openQuestion on /mcp, by the ID under which it was asked.
	questions sync.Map
	// draining ends once a shutdown has let the calls finish, and tells streams to end too.
	draining context.Context
}

// Listen binds the address, so that a fault in the settings shows before anything is served.
func (s *Server) Listen(settings config.HTTP, auditLog *audit.Log, log *slog.Logger) (*HTTPServer, error) {
	secure, err := tlsConfig(settings)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", settings.Address)
	if err != nil {
		return nil, fmt.Errorf("--http: %w", err)
	}
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	} else if !settings.Loopback {
		log.Warn("tokens and data cross the network in clear text; use --tls-cert, or a proxy that has TLS")
	}
	return &HTTPServer{
		server:        s,
		settings:      settings,
		log:           log,
		audit:         auditLog,
		listener:      listener,
		metrics:       newMetrics(s),
		guard:         auth.NewGuard(settings),
		cancellations: newCancellations(),
	}, nil
}

// tlsConfig returns nil if no certificate is set.
func tlsConfig(settings config.HTTP) (*tls.Config, error) {
	if settings.TLSCert == "" {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(settings.TLSCert, settings.TLSKey)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}}, nil
}

// URL is the Streamable HTTP endpoint.
func (h *HTTPServer) URL() string {
	if h.settings.TLSCert != "" {
		return "https://" + h.listener.Addr().String() + "/mcp"
	}
	return "http://" + h.listener.Addr().String() + "/mcp"
}

// Serve answers until ctx ends. It then takes no new request, and gives those under way up to grace to finish.
func (h *HTTPServer) Serve(ctx context.Context, grace func() time.Duration) error {
	var endStreams context.CancelFunc
	h.draining, endStreams = context.WithCancel(context.Background())
	defer endStreams()
	web := &http.Server{
		Handler:           h.routes(),
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       transferTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(h.log.Handler(), slog.LevelDebug),
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(h.listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	h.log.Info("draining", "calls", h.server.calls.Load())
	deadline, cancel := context.WithTimeout(context.Background(), grace())
	defer cancel()
	web.RegisterOnShutdown(func() {
		for h.server.calls.Load() > 0 && deadline.Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
		endStreams()
	})
	if err := web.Shutdown(deadline); err != nil {
		return web.Close()
	}
	return nil
}

func (h *HTTPServer) routes() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	routes.Handle("/mcp", h.guarded(h.streamableHandler()))
	routes.Handle("GET /{$}", h.guarded(h.openStream))
	routes.Handle("GET /sse", h.guarded(h.openStream))
	routes.Handle("POST /messages/{id}", h.guarded(h.postMessage))
	routes.Handle("GET "+tools.ExportsPath+"{name}", h.guarded(h.serveExport))
	routes.Handle("GET /metrics", h.guarded(h.serveMetrics))
	h.guard.AddRoutes(routes)
	return routes
}

// readBody answers a request whose body is not bounded, well-formed JSON. The SDK's decoder would recurse without limit.
func (h *HTTPServer) readBody(w http.ResponseWriter, r *http.Request) (body []byte, ok bool) {
	body, err := readBounded(w, r)
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case tooLarge:
		w.Header().Set("Connection", "close")
		h.refuse(w, http.StatusRequestEntityTooLarge, tooLongMessage)
	case err != nil:
		w.Header().Set("Connection", "close")
		h.refuse(w, http.StatusRequestTimeout, "the request's body did not arrive")
	case !utf8.Valid(body) || !json.Valid(body):
		h.refuse(w, http.StatusBadRequest, "the body is not JSON in UTF-8, or is nested too deeply")
	default:
		return body, true
	}
	return nil, false
}

// readBounded does not wait for a body that is announced as too long.
func readBounded(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if r.ContentLength > maxRequestBytes {
		return nil, &http.MaxBytesError{Limit: maxRequestBytes}
	}
	return io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
}

func (h *HTTPServer) refuse(w http.ResponseWriter, status int, reason string) {
	h.metrics.refusals.WithLabelValues(fmt.Sprint(status)).Inc()
	http.Error(w, reason, status)
}

// A patientWriter gives each write its own deadline, so that a long call or stream is not cut but a client that stops reading is.
type patientWriter struct {
	http.ResponseWriter
}

func (w patientWriter) Write(data []byte) (int, error) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(transferTimeout))
	return w.ResponseWriter.Write(data)
}

// FlushError lifts the deadline once all is sent, since HTTP/2 would end even a quiet stream at it.
func (w patientWriter) FlushError() error {
	control := http.NewResponseController(w.ResponseWriter)
	_ = control.SetWriteDeadline(time.Now().Add(transferTimeout))
	return errors.Join(control.Flush(), control.SetWriteDeadline(time.Time{}))
}

// Unwrap is for http.ResponseController.
func (w patientWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
