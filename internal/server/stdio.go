package server

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// drainTime is how long calls in flight have to be answered once the input has ended.
	drainTime = 2 * time.Second
	// bufferBytes is what a connection keeps for its input, and the most that it keeps for its output.
	bufferBytes = 64 << 10
)

// ServeStream answers one client's lines until its input ends, its output breaks, or ctx ends.
func (s *Server) ServeStream(ctx context.Context, in io.Reader, out io.Writer) error {
	conn := &lineConn{
		in:       bufio.NewReaderSize(in, bufferBytes),
		out:      out,
		inFlight: map[jsonrpc.ID]pending{},
		closed:   make(chan struct{}),
	}
	if _, err := s.sdk.Connect(ctx, conn, nil); err != nil {
		return err
	}
	// A read of a terminal cannot be interrupted, so the session itself is not waited for.
	select {
	case <-ctx.Done():
	case <-conn.closed:
	}
	return nil
}

// A lineConn is the stdio transport. Unlike the SDK's, it survives a malformed
// line, lets calls finish after the input ends, and writes a result without scanning it again.
type lineConn struct {
	in *bufio.Reader
	// queue holds the rest of a batch.
	queue []jsonrpc.Message

	mu       sync.Mutex
	inFlight map[jsonrpc.ID]pending
	// unanswered counts calls until their replies have been written.
	unanswered sync.WaitGroup

	writing sync.Mutex
	out     io.Writer
	// unsent holds whole lines.
	unsent []byte

	closed    chan struct{}
	closeOnce sync.Once
}

// A pending call remembers its ID as written, since the SDK reads numbers as floats.
type pending struct {
	id    json.RawMessage
	batch *batch
}

// A batch, which protocol 2025-03-26 allows, is answered in one line when its last call is.
type batch struct {
	open    int
	replies [][]byte
}

func (c *lineConn) Connect(context.Context) (mcp.Connection, error) { return c, nil }

func (*lineConn) SessionID() string { return "" }

func (c *lineConn) Close() error {
	c.closeOnce.Do(func() { close(c.closed) })
	return nil
}

func (c *lineConn) Read(context.Context) (jsonrpc.Message, error) {
	for len(c.queue) == 0 {
		line, tooLong, err := readLine(c.in)
		switch line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))); {
		case tooLong:
			c.send(failure(salvageID(line), jsonrpc.CodeInvalidRequest, fmt.Sprintf("the request is over %d MiB", maxRequestBytes>>20)))
		case len(line) > 0:
			c.accept(line)
		case err != nil:
			c.drain()
			return nil, errors.Join(err, c.Close())
		}
	}
	message := c.queue[0]
	c.queue = c.queue[1:]
	return message, nil
}

func (c *lineConn) drain() {
	answered := make(chan struct{})
	go func() {
		c.unanswered.Wait()
		close(answered)
	}()
	select {
	case <-answered:
	case <-time.After(drainTime):
	}
}

// accept queues a line's messages, and answers those that are malformed.
func (c *lineConn) accept(line []byte) {
	var members []json.RawMessage
	switch {
	case !utf8.Valid(line):
		c.send(failure(salvageID(line), jsonrpc.CodeParseError, "the line is not UTF-8"))
	case line[0] != '[' || json.Unmarshal(line, &members) != nil || len(members) == 0:
		c.send(c.admit(line, nil))
	default:
		// The batch is held open until every member has been counted.
		b := &batch{open: 1}
		for _, member := range members {
			if refusal := c.admit(member, b); refusal != nil {
				b.replies = append(b.replies, refusal)
			}
		}
		c.settle(b, nil)
	}
}

// admit queues one message, or returns the reply that refuses it.
func (c *lineConn) admit(text []byte, b *batch) (refusal []byte) {
	request, rawID, refusal := decodeRequest(text)
	if request == nil {
		return refusal
	}
	if request.IsCall() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if _, inUse := c.inFlight[request.ID]; inUse {
			return failure(nil, jsonrpc.CodeInvalidRequest, "the request ID is already in use")
		}
		c.inFlight[request.ID] = pending{rawID, b}
		c.unanswered.Add(1)
		if b != nil {
			b.open++
		}
	}
	c.queue = append(c.queue, request)
	return nil
}

func (c *lineConn) Write(_ context.Context, message jsonrpc.Message) error {
	response, ok := message.(*jsonrpc.Response)
	if !ok {
		text, err := jsonrpc.EncodeMessage(message)
		c.send(text)
		return err
	}
	// The client may use the ID again as soon as it has the reply.
	c.mu.Lock()
	call := c.inFlight[response.ID]
	delete(c.inFlight, response.ID)
	others := len(c.inFlight)
	c.mu.Unlock()
	defer c.unanswered.Done()

	if call.batch != nil {
		c.settle(call.batch, appendResponse(nil, call.id, response))
		return nil
	}
	c.hold(func(out []byte) []byte { return appendResponse(out, call.id, response) })
	if others > 0 {
		runtime.Gosched() // the replies that are nearly ready can share one write, and wake the client once
	}
	c.flush()
	return nil
}

// settle adds a reply, if any, to a batch, and sends the batch once it is complete.
func (c *lineConn) settle(b *batch, reply []byte) {
	c.mu.Lock()
	if reply != nil {
		b.replies = append(b.replies, reply)
	}
	b.open--
	complete := b.open == 0 && len(b.replies) > 0
	c.mu.Unlock()
	if complete {
		c.send(slices.Concat([]byte("["), bytes.Join(b.replies, []byte(",")), []byte("]")))
	}
}

// send writes a message, if any, as one line.
func (c *lineConn) send(message []byte) {
	c.hold(func(out []byte) []byte { return append(out, message...) })
	c.flush()
}

// hold makes a line, for the next flush, of whatever appendMessage adds.
func (c *lineConn) hold(appendMessage func([]byte) []byte) {
	c.writing.Lock()
	defer c.writing.Unlock()
	held := len(c.unsent)
	if c.unsent = appendMessage(c.unsent); len(c.unsent) > held {
		c.unsent = append(c.unsent, '\n')
	}
}

// flush ends the session of a client that has gone.
func (c *lineConn) flush() {
	c.writing.Lock()
	defer c.writing.Unlock()
	if len(c.unsent) == 0 {
		return
	}
	if _, err := c.out.Write(c.unsent); err != nil {
		_ = c.Close()
	}
	if c.unsent = c.unsent[:0]; cap(c.unsent) > bufferBytes {
		c.unsent = nil
	}
}
