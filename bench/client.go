package main

import (
	"fmt"
	"regexp"
	"strconv"
	"time"

	"sqlward/internal/lab"
)

// A client drives one running contender, doing as little as it can so that the server is what is timed.
type client struct {
	contender
	session *lab.Session
	calls   int
}

func (c contender) start(s setting) (*client, error) {
	command := c.command(s)
	command.Dir = s.folder
	session, err := lab.Start(command)
	if err != nil {
		return nil, err
	}
	_, err = session.Initialize("2025-06-18")
	return &client{contender: c, session: session}, err
}

func (c *client) close() {
	_ = c.session.Command.Process.Kill()
	_ = c.session.Close()
}

// time works for about the given time, and returns the milliseconds per call.
func (c *client) time(w workload, slice time.Duration) (float64, error) {
	started, sent, answered := time.Now(), 0, 0
	for {
		for sent-answered < w.inFlight && time.Since(started) < slice {
			c.calls++
			sent++
			if err := c.session.Send(lab.ToolCall(c.calls, c.tool, map[string]string{c.argument: w.sql(c.calls)})); err != nil {
				return 0, err
			}
		}
		if answered == sent {
			return time.Since(started).Seconds() * 1000 / float64(sent), nil
		}
		reply, err := c.session.Receive()
		if err != nil {
			return 0, err
		}
		call, err := replyID(reply)
		if err == nil {
			err = w.check(call, reply)
		}
		if err != nil {
			return 0, err
		}
		answered++
	}
}

// Within a reply's text, the quotes of a column called id are escaped.
var idMember = regexp.MustCompile(`"id":(\d+)`)

// replyID looks only at the two ends of a reply.
func replyID(reply []byte) (int, error) {
	const edge = 48
	for _, end := range [][]byte{reply[:min(edge, len(reply))], reply[max(len(reply)-edge, 0):]} {
		if match := idMember.FindSubmatch(end); match != nil {
			return strconv.Atoi(string(match[1]))
		}
	}
	return 0, fmt.Errorf("no ID in %.300s", reply)
}
