package main

import (
	"database/sql"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"sqlward/internal/lab"
)

// A link carries calls to a contender, doing as little as it can so that the contender is what is timed.
type link interface {
	send(id int, tool string, arguments map[string]string) error
	// receive returns the next reply, which is valid until the next call.
	receive() (id int, reply []byte, err error)
	close()
}

// A client drives one running contender.
type client struct {
	contender contender
	setting   setting
	link      link
	calls     int
	// twins are the copies that are reached in other ways.
	twins map[string]*client
}

func (c *client) close() {
	c.link.close()
	for _, twin := range c.twins {
		twin.close()
	}
}

// A starter starts a copy of a contender.
type starter func(contender, setting) (link, error)

// onTwin repeats calls on another copy of a contender, which it starts when first asked.
func onTwin(name string, w calls, start starter) sampler {
	return func(c *client, slice time.Duration) (float64, error) {
		if c.twins[name] == nil {
			link, err := start(c.contender, c.setting)
			if err != nil {
				return 0, err
			}
			c.twins[name] = &client{contender: c.contender, link: link}
		}
		return c.twins[name].repeat(w, slice)
	}
}

// acrossLink puts a proxy between a contender and its database, which holds back all that is sent.
func acrossLink(name string, w calls) sampler {
	return onTwin(name+" across a link", w, func(c contender, far setting) (link, error) {
		far.writes = true
		proxy, target, err := lab.Intercept(far.target)
		if err != nil {
			return nil, err
		}
		proxy.Delay.Store(int64(linkDelay))
		far.target = target
		twin, err := c.start(far)
		if err != nil {
			return nil, err
		}
		_, err = twin.repeat(w, 0) // it connects before it is timed
		return twin.link, err
	})
}

func overStdio(c contender, s setting) (link, error) {
	started, err := c.start(s)
	if err != nil {
		return nil, err
	}
	return started.link, nil
}

func (c contender) start(s setting) (*client, error) {
	if c.command == nil {
		if !s.writes {
			s.target += "?access_mode=read_only"
		}
		db, err := sql.Open("duckdb", s.target)
		return &client{contender: c, setting: s, link: &bareLink{db: db}, twins: map[string]*client{}}, err
	}
	command := c.command(s)
	command.Dir = s.folder
	session, err := lab.Start(command)
	if err != nil {
		return nil, err
	}
	if s.protocol != statelessProtocol {
		_, err = session.Initialize(string(s.protocol))
	}
	return &client{contender: c, setting: s, link: stdioLink{session, s.protocol}, twins: map[string]*client{}}, err
}

// repeat makes calls for about the given time, at least one, and returns the milliseconds per call.
func (c *client) repeat(w calls, slice time.Duration) (float64, error) {
	started := time.Now()
	sent := 0
	answered := 0
	for {
		for sent-answered < w.inFlight && (sent == 0 || time.Since(started) < slice) {
			c.calls++
			sent++
			tool, arguments := w.request(c.contender, c.calls)
			if err := c.link.send(c.calls, tool, arguments); err != nil {
				return 0, err
			}
		}
		if answered == sent {
			return time.Since(started).Seconds() * 1000 / float64(sent), nil
		}
		call, reply, err := c.link.receive()
		if err != nil {
			return 0, err
		}
		if !w.right(call, reply) {
			return 0, fmt.Errorf("wrong reply: %.300s", reply)
		}
		answered++
	}
}

type stdioLink struct {
	session  *lab.Session
	protocol protocol
}

func (l stdioLink) send(id int, tool string, arguments map[string]string) error {
	return l.session.Send(l.protocol.call(id, tool, arguments))
}

// Within a reply's text, the quotes of a column called id are escaped.
var idMember = regexp.MustCompile(`"id":(\d+)`)

func (l stdioLink) receive() (int, []byte, error) { return identified(l.session.Receive()) }

// identified looks for the ID only at the two ends of a reply.
func identified(reply []byte, err error) (int, []byte, error) {
	const edge = 48
	if err != nil {
		return 0, nil, err
	}
	for _, end := range [][]byte{reply[:min(edge, len(reply))], reply[max(len(reply)-edge, 0):]} {
		if match := idMember.FindSubmatch(end); match != nil {
			id, err := strconv.Atoi(string(match[1]))
			return id, reply, err
		}
	}
	return 0, nil, fmt.Errorf("no ID in %.300s", reply)
}

func (l stdioLink) close() {
	_ = l.session.Command.Process.Kill()
	_ = l.session.Close()
}

// An answer is a reply that is waiting to be received.
type answer struct {
	id    int
	reply []byte
	err   error
}

// A bareLink runs each query as it is sent.
type bareLink struct {
	db      *sql.DB
	answers []answer
}

func (l *bareLink) send(id int, tool string, arguments map[string]string) error {
	if tool == bareDriver.writeTool {
		_, err := l.db.Exec(arguments[bareDriver.argument])
		l.answers = append(l.answers, answer{id: id, reply: []byte(`{"result":{}}`), err: err})
		return nil
	}
	reply, err := queryBare(l.db, arguments[bareDriver.argument])
	l.answers = append(l.answers, answer{id: id, reply: reply, err: err})
	return nil
}

func (l *bareLink) receive() (int, []byte, error) {
	next := l.answers[0]
	l.answers = l.answers[1:]
	return next.id, next.reply, next.err
}

func (l *bareLink) close() { _ = l.db.Close() }
