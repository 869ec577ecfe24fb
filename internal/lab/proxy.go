package lab

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// A Proxy stands between a client and a loopback server, to count round trips and to make faults.
type Proxy struct {
	// Turns counts the times that a client spoke after the server had.
	Turns atomic.Int64
	// Delay holds back whatever a client sends, each piece from when it was sent.
	Delay atomic.Int64
	// Inspect, if set, sees what a client sends. If it returns false, that is passed on and the connection is cut before the answer.
	Inspect atomic.Pointer[func(sent []byte) bool]
	// Rewrite, if set, gives what to pass on in the place of what a client sends.
	Rewrite atomic.Pointer[func(sent []byte) []byte]

	listener net.Listener
	mu       sync.Mutex
	open     map[net.Conn]bool
}

// Intercept returns a proxy to the server of a URL, and the URL that leads through it.
func Intercept(target string) (*Proxy, string, error) {
	server, err := url.Parse(target)
	if err != nil {
		return nil, "", err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, "", err
	}
	p := &Proxy{listener: listener, open: map[net.Conn]bool{}}
	port, _ := strconv.Atoi(server.Port())
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.forward(client, port)
		}
	}()
	server.Host = listener.Addr().String()
	return p, server.String(), nil
}

func (p *Proxy) forward(client net.Conn, port int) {
	defer client.Close()
	server, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
	if err != nil {
		return
	}
	defer server.Close()
	p.mu.Lock()
	p.open[client] = true
	p.mu.Unlock()

	fromClient := p.delayed(client)
	defer fromClient.Close()
	var answered, muted atomic.Bool
	go func() {
		defer client.Close()
		_, _ = io.Copy(writerFunc(func(data []byte) (int, error) {
			answered.Store(true)
			if muted.Load() {
				return 0, net.ErrClosed
			}
			return client.Write(data)
		}), server)
	}()
	_, _ = io.Copy(writerFunc(func(data []byte) (int, error) {
		if answered.Swap(false) {
			p.Turns.Add(1)
		}
		if inspect := p.Inspect.Load(); inspect != nil && !(*inspect)(data) {
			muted.Store(true)
		}
		if rewrite := p.Rewrite.Load(); rewrite != nil {
			_, err := server.Write((*rewrite)(data))
			return len(data), err
		}
		return server.Write(data)
	}), fromClient)

	p.mu.Lock()
	delete(p.open, client)
	p.mu.Unlock()
}

// delayed gives what a client sends once its time has come. Pieces that follow each other wait together, as on a long link.
func (p *Proxy) delayed(client net.Conn) io.ReadCloser {
	type piece struct {
		data []byte
		due  time.Time
	}
	underWay := make(chan piece, 64)
	go func() {
		defer close(underWay)
		_, _ = io.Copy(writerFunc(func(data []byte) (int, error) {
			underWay <- piece{data: bytes.Clone(data), due: time.Now().Add(time.Duration(p.Delay.Load()))}
			return len(data), nil
		}), client)
	}()
	arrived, arrive := io.Pipe()
	go func() {
		defer arrive.Close()
		for next := range underWay {
			time.Sleep(time.Until(next.due))
			_, _ = arrive.Write(next.data) // it fails only once nobody reads
		}
	}()
	return arrived
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

// Cut closes every connection that is open.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for conn := range p.open {
		_ = conn.Close()
	}
}

// Close stops the proxy.
func (p *Proxy) Close() {
	_ = p.listener.Close()
	p.Cut()
}
