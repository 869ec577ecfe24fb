package host

import (
	"io"
	"net/rpc"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
)

// childName is the name that a child is started under, and by which it knows that it is one.
const childName = "sqlward (DuckDB)"

// ServeIfAsked serves the parent and never returns, if this process was made by Start. Otherwise it does nothing.
func ServeIfAsked(open Opener) {
	if os.Args[0] != childName {
		return
	}
	// A signal for the whole group is the parent's to act on. It may have calls to finish first.
	signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	c := &child{open: open, sessions: map[int64]*childSession{}}
	if err := rpc.RegisterName(childName, c); err != nil {
		panic(err)
	}
	// At the end of its input, net/rpc would first wait for the calls under way.
	input := endNotifier{reader: os.Stdin, onEnd: c.exit}
	rpc.ServeConn(pipes{Reader: input, WriteCloser: os.Stdout})
	c.exit()
}

// An endNotifier is a reader that calls a function when its input ends or fails.
type endNotifier struct {
	reader io.Reader
	onEnd  func()
}

func (e endNotifier) Read(buffer []byte) (int, error) {
	n, err := e.reader.Read(buffer)
	if err != nil {
		e.onEnd()
	}
	return n, err
}

// A child serves one database. The parent calls its exported methods through net/rpc.
// They put a failure in the answer, since an error that they returned would arrive as bare text.
type child struct {
	open Opener
	// memoryCeiling is the size in bytes at which the process ends itself. Open sets it, before any task.
	memoryCeiling int64

	// mu guards the fields below.
	mu          sync.Mutex
	db          Database
	spillFolder string
	sessions    map[int64]*childSession
	lastID      int64
}

// A childSession is the child's end of a Session.
type childSession struct {
	conn Conn
	// task is the latest to have been started, or nil.
	task atomic.Pointer[runningTask]
}

func (c *child) exit() {
	c.mu.Lock() // for good, so that no call begins
	// A session is left only if the parent has died. The database stays open then, and is later recovered from its log.
	if c.db != nil && len(c.sessions) == 0 {
		c.db.Close()
	}
	_ = os.RemoveAll(c.spillFolder)
	os.Exit(0)
}

func (c *child) session(id int64) *childSession {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.sessions[id]
}

// Open is the first call, and is made once.
func (c *child) Open(request OpenRequest, answer *Answer) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.spillFolder = request.SpillFolder
	db, err := c.open(request.Config, request.SpillFolder)
	if err != nil {
		answer.fail(err)
		return nil
	}
	c.db = db
	c.memoryCeiling = memoryCeiling(db.MemoryLimit())
	return nil
}

// Connect makes a session. Its request means nothing, but net/rpc requires one.
func (c *child) Connect(_ bool, answer *Answer) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	conn, err := c.db.Connect()
	if err != nil {
		answer.fail(err)
		return nil
	}
	c.lastID++
	c.sessions[c.lastID] = &childSession{conn: conn}
	answer.Session = c.lastID
	return nil
}

// Disconnect ends a session that runs no task.
func (c *child) Disconnect(id int64, _ *Answer) error {
	c.session(id).conn.Close()
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.sessions, id)
	return nil
}

// Run starts a task, and gives the first part of its result.
func (c *child) Run(request RunRequest, answer *Answer) error {
	session := c.session(request.Session)
	task := startTask(session.conn, request.Task)
	session.task.Store(task)
	go watchMemory(c.memoryCeiling, task.done)
	*answer = <-task.answers
	return nil
}

// Continue gives the next part of a task's result.
func (c *child) Continue(request ContinueRequest, answer *Answer) error {
	task := c.session(request.Session).task.Load()
	task.unwanted.Store(!request.RowsWanted)
	*answer = <-task.answers
	return nil
}

// Interrupt asks a session's task to stop.
func (c *child) Interrupt(id int64, _ *Answer) error {
	if task := c.session(id).task.Load(); task != nil {
		task.cancel()
	}
	return nil
}
