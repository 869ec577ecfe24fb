package duckdb

import (
	"io"
	"net/rpc"
	"os"
	"os/exec"
	"runtime"
	"sync"

	"sqlward/internal/engine"
)

// A process is a copy of this program that hosts one DuckDB. Neither memory_limit nor an interrupt holds
// while DuckDB plans or makes one value, such as range(1000000000), so only ending its process is sure to stop it.
type process struct {
	command *exec.Cmd
	client  *rpc.Client
	exited  chan struct{}
	// memory is the memory_limit, in bytes.
	memory int64
	// committing holds off a kill for another call's sake.
	committing sync.Mutex
}

// pipes are the two ends of a conversation.
type pipes struct {
	io.Reader
	io.WriteCloser
}

func startProcess() (*process, error) {
	program, err := os.Executable()
	if runtime.GOOS == "linux" {
		program = "/proc/self/exe" // it outlasts an upgrade
	}
	p := &process{command: &exec.Cmd{Path: program, Args: []string{hostName}, Stderr: os.Stderr}, exited: make(chan struct{})}
	var ends pipes
	if err == nil {
		ends.WriteCloser, err = p.command.StdinPipe()
	}
	if err == nil {
		ends.Reader, err = p.command.StdoutPipe()
	}
	if err == nil {
		err = p.command.Start()
	}
	if err != nil {
		return nil, engine.Errorf(engine.Unavailable, "cannot start a process for DuckDB: %v", err)
	}
	p.client = rpc.NewClient(ends)
	go func() {
		_ = p.command.Wait() // call tells how it ended
		close(p.exited)
	}()
	return p, nil
}

func (p *process) alive() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// call runs a method of the host.
func (p *process) call(method string, request any) (answer Answer, err error) {
	if p.client.Call(hostName+"."+method, request, &answer) == nil {
		if answer.Failure != nil {
			return answer, answer.Failure
		}
		return answer, nil
	}
	_ = p.command.Process.Kill() // it has most likely ended already
	if p.outgrewMemory() {
		return Answer{}, engine.Errorf(engine.SQLError, "this query, or one beside it, needed more memory than DuckDB may have").
			WithHint("Nothing was changed. If it fails again, read fewer rows or columns at once.")
	}
	return Answer{}, errProcessEnded()
}

// outgrewMemory waits for the process to end, and tells whether that was why.
func (p *process) outgrewMemory() bool {
	<-p.exited
	return p.command.ProcessState.ExitCode() == exitOutOfMemory
}

func errProcessEnded() error {
	return &engine.Error{Code: engine.Unavailable, Message: "DuckDB's process ended, as it does to stop a call that overruns", Transient: true}
}

func (p *process) kill() {
	p.committing.Lock()
	defer p.committing.Unlock()
	_ = p.command.Process.Kill()
}

// end returns once the host has closed its file.
func (p *process) end() {
	_ = p.client.Close()
	<-p.exited
}
