package lab

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mattn/go-sqlite3"
)

// The tokens that a HranaServer knows.
const (
	FullToken     = "full-access-token"
	ReadOnlyToken = "read-only-token"
	ExpiredToken  = "expired-token"
)

// A HranaServer stands in for sqld, of which no build is packaged. It speaks
// Hrana 2 over HTTP, and the cursors of Hrana 3, as the specification has them, on a real SQLite file, with sqld's limits.
type HranaServer struct {
	*httptest.Server
	// Requests counts the pipelines received.
	Requests atomic.Int64
	// StreamLife is how long an idle stream is kept, as a time.Duration.
	StreamLife atomic.Int64
	// LosesLock, if set, is asked before each step within a transaction whether another writer has just taken its expired lock.
	LosesLock atomic.Pointer[func(sql string) bool]

	path    string
	mu      sync.Mutex
	streams map[string]*hranaStream
}

const maxHranaReply = 10_000_000

// ServeHrana serves a SQLite file on loopback.
func ServeHrana(path string) *HranaServer {
	s := &HranaServer{path: path, streams: map[string]*hranaStream{}}
	s.StreamLife.Store(int64(10 * time.Second))
	routes := http.NewServeMux()
	routes.HandleFunc("GET /v2", func(http.ResponseWriter, *http.Request) {})
	routes.HandleFunc("POST /v2/pipeline", s.pipeline)
	routes.HandleFunc("POST /v3/cursor", s.cursor)
	s.Server = httptest.NewServer(routes)
	return s
}

// OpenStreams counts the streams that have been neither closed nor expired.
func (s *HranaServer) OpenStreams() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.streams)
}

type object = map[string]any

type hranaRequest struct {
	Type  string
	Stmt  hranaStmt
	SQL   string
	SQLID int `json:"sql_id"`
	Batch struct {
		Steps []hranaStep
	}
}

type hranaStep struct {
	Condition *hranaCondition
	Stmt      hranaStmt
}

func replyJSON(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// receive decodes a request's body, which may set baton, and returns its stream. It returns nil once it has answered a bad one.
func (s *HranaServer) receive(w http.ResponseWriter, r *http.Request, body any, baton *string) *hranaStream {
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	switch {
	case token == ExpiredToken:
		replyJSON(w, http.StatusUnauthorized, object{"error": "Unauthorized: `The JWT has expired`"})
		return nil
	case token != FullToken && token != ReadOnlyToken:
		replyJSON(w, http.StatusUnauthorized, object{"error": "Unauthorized: `The JWT " + token + " is invalid`"})
		return nil
	case json.NewDecoder(r.Body).Decode(body) != nil:
		http.Error(w, "Cannot deserialize client message from JSON", http.StatusBadRequest)
		return nil
	}
	stream, err := s.resume(*baton, token)
	if err != nil {
		replyJSON(w, http.StatusBadRequest, object{"message": err.Error(), "code": "STREAM_EXPIRED"})
	}
	return stream
}

func (s *HranaServer) pipeline(w http.ResponseWriter, r *http.Request) {
	s.Requests.Add(1)
	var body struct {
		Baton    string
		Requests []hranaRequest
	}
	stream := s.receive(w, r, &body, &body.Baton)
	if stream == nil {
		return
	}
	results := make([]object, len(body.Requests))
	for i, request := range body.Requests {
		response, err := stream.answer(r.Context(), request)
		if fault, ok := errors.AsType[*pipelineFault](err); ok {
			_ = stream.conn.Close()
			replyJSON(w, fault.status, object{"error": fault.message})
			return
		}
		if err != nil {
			results[i] = object{"type": "error", "error": hranaError(err)}
		} else {
			results[i] = object{"type": "ok", "response": response}
		}
	}
	replyJSON(w, http.StatusOK, object{"baton": s.park(stream), "base_url": nil, "results": results})
}

func (s *HranaServer) take(baton string) *hranaStream {
	s.mu.Lock()
	defer s.mu.Unlock()
	stream := s.streams[baton]
	delete(s.streams, baton)
	return stream
}

func (s *HranaServer) resume(baton, token string) (*hranaStream, error) {
	if baton != "" {
		if stream := s.take(baton); stream != nil {
			return stream, nil
		}
		return nil, errors.New("the stream has expired due to inactivity")
	}
	mode := "rw"
	if token == ReadOnlyToken {
		mode = "ro"
	}
	conn, err := (&sqlite3.SQLiteDriver{}).Open("file:" + s.path + "?mode=" + mode)
	if err != nil {
		return nil, err
	}
	stream := &hranaStream{server: s, readOnly: token == ReadOnlyToken, conn: conn.(*sqlite3.SQLiteConn), stored: map[int]string{}}
	stream.conn.SetLimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
	return stream, nil
}

// park returns the baton of a stream that is still open, and otherwise nil.
func (s *HranaServer) park(stream *hranaStream) *string {
	if stream.conn == nil {
		return nil
	}
	baton := rand.Text()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.streams[baton] = stream
	time.AfterFunc(time.Duration(s.StreamLife.Load()), func() {
		if expired := s.take(baton); expired != nil {
			_ = expired.conn.Close()
		}
	})
	return &baton
}

// A pipelineFault fails a whole HTTP request, and ends its stream.
type pipelineFault struct {
	status  int
	message string
}

func (f *pipelineFault) Error() string { return f.message }

// A codedError is one of the server's own, and not SQLite's.
type codedError struct {
	code, message string
}

func (e *codedError) Error() string { return e.message }

var (
	errReplyTooLarge      = &codedError{"RESPONSE_TOO_LARGE", "Response is too large"}
	errManyStatements     = &codedError{"SQL_MANY_STATEMENTS", "SQL string contains more than one statement"}
	errUnsupported        = &codedError{"SQL_PARSE_ERROR", "SQL string could not be parsed: unsupported statement"}
	errTransactionTimeout = &codedError{"TRANSACTION_TIMEOUT", "Transaction timed out"}
	errForbidden          = &pipelineFault{http.StatusForbidden, "Authorization forbidden: the session does not have Write permission to namespace default"}
	errNotUTF8            = &pipelineFault{http.StatusInternalServerError, "invalid utf-8 sequence of 1 bytes"}
)

func hranaError(err error) object {
	if own, ok := errors.AsType[*codedError](err); ok {
		return object{"message": own.message, "code": own.code}
	}
	code := "SQLITE_ERROR"
	if failure, ok := errors.AsType[sqlite3.Error](err); ok {
		codes := map[sqlite3.ErrNo]string{sqlite3.ErrBusy: "SQLITE_BUSY", sqlite3.ErrReadonly: "SQLITE_READONLY", sqlite3.ErrConstraint: "SQLITE_CONSTRAINT"}
		code = cmp.Or(codes[failure.Code], code)
	}
	return object{"message": "SQLite error: " + err.Error(), "code": code}
}
