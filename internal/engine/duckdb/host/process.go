package host

import (
	"net/rpc"
	"os"
	"os/exec"
	"runtime"
	"sync"

	"sqlward/internal/engine"
)

// A Process is the parent's handle on a child. It is safe for concurrent use.
type Process struct {
	command *exec.Cmd
	client  *rpc.Client
	exited  chan struct{}
	spill   TempFolder
	// committing is held during a commit, so that one session's overrun does not kill another's commit.
	committing sync.Mutex
}

// Start makes a child process, and has it open a database.
func Start(config Config) (*Process, error) {
	p, err := spawn()
	if err != nil {
		return nil, engine.Errorf(engine.Unavailable, "cannot start a process for DuckDB: %v", err)
	}
	p.spill = NewTempFolder()
	_, err = p.call("Open", OpenRequest{Config: config, SpillFolder: p.spill.Path})
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// spawn starts a copy of this program, and talks to it over its standard input and output.
func spawn() (*Process, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if runtime.GOOS == "linux" {
		program = "/proc/self/exe" // still this version after an upgrade has replaced the file
	}
	command := &exec.Cmd{Path: program, Args: []string{childName}, Stderr: os.Stderr}
	requests, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	answers, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	p := &Process{
		command: command,
		client:  rpc.NewClient(pipes{Reader: answers, WriteCloser: requests}),
		exited:  make(chan struct{}),
	}
	go func() {
		_ = command.Wait() // how it ended is read from its ProcessState
		close(p.exited)
	}()
	return p, nil
}

// Exited is closed once the child has ended, for whatever reason.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Alive reports whether the child still runs.
func (p *Process) Alive() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// outgrewMemory reports whether the child has ended because it passed its memory ceiling.
func (p *Process) outgrewMemory() bool {
	return !p.Alive() && p.command.ProcessState.ExitCode() == exitOutOfMemory
}

// Close returns once the child has closed its database and ended. All sessions must be closed first.
func (p *Process) Close() {
	_ = p.client.Close()
	<-p.exited
	p.spill.Remove()
}

// call runs a method of the child. The answer may hold rows even beside an error.
func (p *Process) call(method string, request any) (Answer, error) {
	var answer Answer
	if err := p.client.Call(childName+"."+method, request, &answer); err != nil {
		return Answer{}, p.explainLoss()
	}
	if answer.Failure != nil {
		return answer, answer.Failure
	}
	return answer, nil
}

// explainLoss makes sure that a child which gave no answer has ended, and tells why it did.
func (p *Process) explainLoss() error {
	_ = p.command.Process.Kill()
	<-p.exited
	if p.outgrewMemory() {
		return engine.Errorf(engine.SQLError, "this query, or one beside it, needed more memory than DuckDB may have").
			WithHint("Nothing was changed. If it fails again, read fewer rows or columns at once.")
	}
	return EndedError()
}

// EndedError is the error for work that was lost with its process, and may succeed in a new one.
func EndedError() error {
	return &engine.Error{Code: engine.Unavailable, Message: "DuckDB's process ended, as it does to stop a call that overruns", Transient: true}
}

// kill ends the child as soon as no commit is under way.
func (p *Process) kill() {
	p.committing.Lock()
	defer p.committing.Unlock()
	_ = p.command.Process.Kill()
}
