package duckdb

import (
	"fmt"
	"io"
	"net/rpc"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"syscall"
	"time"

	duck "github.com/duckdb/duckdb-go-bindings"

	"sqlward/internal/engine"
)

const (
	// hostName is the program's name for itself in a process that hosts a DuckDB.
	hostName        = "sqlward (DuckDB)"
	exitOutOfMemory = 3
	watchInterval   = 10 * time.Millisecond

	// memorySQL gives 2 GiB, or on a small machine half of DuckDB's own choice, which is 80% of the machine or container.
	memorySQL = "SELECT least(parse_formatted_bytes(current_setting('memory_limit')) // 2, 2147483648)"
)

func setMemoryLimit(bytes int64) string { return fmt.Sprintf("SET memory_limit = '%d bytes'", bytes) }

// A host serves one DuckDB to the process that started it. Its exported methods are that process's to call.
type host struct {
	// mu is held to open, and to use sessions.
	mu       sync.Mutex
	db       duck.Database
	spill    string
	sessions map[int64]*hostedSession
	lastID   int64
	// ceiling is the memory at which the process ends itself.
	ceiling int64
}

// HostIfAsked must be the first thing that a program with this engine does. It does not return in a process that the engine has started.
func HostIfAsked() {
	if os.Args[0] != hostName {
		return
	}
	// The parent may have calls to finish first.
	signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	h := &host{sessions: map[int64]*hostedSession{}}
	if err := rpc.RegisterName(hostName, h); err != nil {
		panic(err)
	}
	rpc.ServeConn(pipes{lastWords{os.Stdin, h.exit}, os.Stdout})
	h.exit()
}

// lastWords tells of the end of the input at once, where net/rpc would first wait for the calls under way.
type lastWords struct {
	io.Reader
	ended func()
}

func (l lastWords) Read(buffer []byte) (int, error) {
	n, err := l.Reader.Read(buffer)
	if err != nil {
		l.ended()
	}
	return n, err
}

// exit closes the file, unless a session is left because the parent has died. DuckDB then recovers it from its log.
func (h *host) exit() {
	if h.mu.Lock(); len(h.sessions) == 0 {
		duck.Close(&h.db)
	}
	_ = os.RemoveAll(h.spill)
	os.Exit(0)
}

func (h *host) Open(request Opening, answer *Answer) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.spill = request.Spill
	var err error
	if h.db, err = openNative(request.Path, map[string]string{"access_mode": request.AccessMode, "temp_directory": h.spill}); err == nil {
		answer.MemoryLimit, err = h.limitMemory()
	}
	// The other half is for what DuckDB does not count. On Linux a process starts with its parent's peak.
	h.ceiling = max(2*answer.MemoryLimit, peakMemory())
	answer.fail(err)
	return nil
}

func (h *host) limitMemory() (limit int64, err error) {
	n, err := connectNative(h.db)
	if err != nil {
		return 0, err
	}
	defer n.close()
	var rows engine.Rows
	if err := n.query(memorySQL, nil, &rows); err != nil {
		return 0, err
	}
	limit, _ = strconv.ParseInt(rows[0][0], 10, 64)
	return limit, n.exec(setMemoryLimit(limit))
}

// watchMemory ends the process if it passes the ceiling before done is closed.
func (h *host) watchMemory(done <-chan struct{}) {
	for {
		select {
		case <-done:
			return
		case <-time.After(watchInterval):
			if peakMemory() > h.ceiling {
				os.Exit(exitOutOfMemory)
			}
		}
	}
}

func (h *host) Connect(_ bool, answer *Answer) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	s, err := newHostedSession(h.db)
	if answer.fail(err); err == nil {
		h.lastID++
		h.sessions[h.lastID], answer.Session = s, h.lastID
	}
	return nil
}

func (h *host) session(id int64) *hostedSession {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.sessions[id]
}

func (h *host) Disconnect(id int64, _ *Answer) error {
	h.session(id).disconnect()
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.sessions, id)
	return nil
}

func (h *host) Start(task Task, answer *Answer) error {
	s := h.session(task.Session)
	go h.watchMemory(s.start(task))
	*answer = <-s.answers
	return nil
}

func (h *host) Continue(request Continuation, answer *Answer) error {
	s := h.session(request.Session)
	s.wanted.Store(request.Wanted)
	*answer = <-s.answers
	return nil
}

func (h *host) Interrupt(id int64, _ *Answer) error {
	if cancel := h.session(id).cancel.Load(); cancel != nil {
		(*cancel)()
	}
	return nil
}
