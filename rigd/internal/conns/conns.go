// Package conns looks after the API's connections. It bounds them without letting those that do nothing
// keep others out, and closes them so that no client loses an answer.
//
// A connection is spare unless a request on it is held. At the limit, a new connection takes the place of
// the one that has been spare for longest. So idle connections, slow headers and callers without a token
// cost bounded memory and delay nobody.
package conns

import (
	"container/list"
	"context"
	"net"
	"sync"
	"sync/atomic"
)

// Limit returns a listener with at most limit connections. While all of them are held, it closes new ones.
func Limit(l net.Listener, limit int) net.Listener {
	life, end := context.WithCancel(context.Background())
	return &listener{Listener: l, limit: limit, life: life, end: end}
}

type listener struct {
	net.Listener
	limit int
	life  context.Context //nolint:containedctx // bounds the lingering of connections, whose Close takes none
	end   context.CancelFunc

	mu    sync.Mutex // also guards the plain fields of each conn
	open  int
	spare list.List // of *conn, oldest first
}

type conn struct {
	net.Conn
	of     *listener
	place  *list.Element // among the spare ones; nil if it is not
	holds  int
	closed bool

	used   atomic.Bool // it has carried a request
	silent atomic.Bool // it has not, and the server waits for a first byte
}

func (l *listener) Accept() (net.Conn, error) {
	for {
		raw, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		c := &conn{Conn: raw, of: l}
		evicted := l.add(c)
		if evicted != nil {
			_ = evicted.Conn.Close() // its reader will find out
		}
		if evicted != c {
			return c, nil
		}
	}
}

// Close also ends the connections that have yet to carry a request. net/http would wait for one, and not serve it.
func (l *listener) Close() error {
	l.end()
	l.mu.Lock()
	defer l.mu.Unlock()
	for place := l.spare.Front(); place != nil; place = place.Next() {
		if c, _ := place.Value.(*conn); !c.used.Load() {
			_ = c.Conn.Close() // its reader will find out
		}
	}
	return l.Listener.Close()
}

// add returns the connection that has to go, if there is one.
func (l *listener) add(c *conn) *conn {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.life.Err() != nil { // it came too late for Close to find
		return c
	}
	c.place = l.spare.PushBack(c)
	if l.open++; l.open <= l.limit {
		return nil
	}
	oldest, _ := l.spare.Front().Value.(*conn)
	oldest.drop()
	return oldest
}

// Close lingers first. The connection keeps its place meanwhile.
func (c *conn) Close() error {
	c.linger()
	c.of.mu.Lock()
	c.drop()
	c.of.mu.Unlock()
	return c.Conn.Close()
}

func (c *conn) drop() {
	if !c.closed {
		c.closed = true
		c.of.open--
		c.file()
	}
}

func (c *conn) hold(change int) {
	c.of.mu.Lock()
	defer c.of.mu.Unlock()
	c.holds += change
	c.file()
}

// file puts the connection among the spare ones, or takes it out.
func (c *conn) file() {
	if spare := c.holds == 0 && !c.closed; spare && c.place == nil {
		c.place = c.of.spare.PushBack(c)
	} else if !spare && c.place != nil {
		c.of.spare.Remove(c.place)
		c.place = nil
	}
}
