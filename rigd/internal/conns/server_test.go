package conns

import (
	"bufio"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// pipe is a listener with one connection, in memory so that the clock can be fake. It notes how the server ends that.
type pipe struct {
	net.Conn
	accepted       bool
	hungUp, closed chan struct{}
	hangUp, end    func()
}

func (p *pipe) CloseWrite() error { p.hangUp(); return nil }

func (p *pipe) Close() error {
	p.hangUp()
	p.end()
	return p.Conn.Close()
}

type pipeListener struct {
	*pipe
	stopped chan struct{}
}

func (l pipeListener) Addr() net.Addr { return l.LocalAddr() }
func (l pipeListener) Close() error   { close(l.stopped); return nil }

func (l pipeListener) Accept() (net.Conn, error) {
	if !l.accepted {
		l.accepted = true
		return l.pipe, nil
	}
	<-l.stopped
	return nil, net.ErrClosed
}

// visit is a client's connection to a server that refuses every request, and reads no body.
type visit struct {
	net.Conn
	t      *testing.T
	server *http.Server
	far    *pipe
}

func connect(t *testing.T, secure bool) visit {
	near, far := net.Pipe()
	p := &pipe{Conn: far, hungUp: make(chan struct{}), closed: make(chan struct{})}
	p.hangUp, p.end = sync.OnceFunc(func() { close(p.hungUp) }), sync.OnceFunc(func() { close(p.closed) })
	v := visit{near, t, NewServer(http.NotFoundHandler()), p}
	v.server.ErrorLog = log.New(t.Output(), "", 0)
	l := Limit(pipeListener{p, make(chan struct{})}, 1)
	if secure {
		public, key, _ := ed25519.GenerateKey(nil)
		certificate, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, public, key)
		v.check(err)
		l = tls.NewListener(l, &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}})
		v.Conn = tls.Client(near, &tls.Config{InsecureSkipVerify: true})
	}
	go func() { _ = v.server.Serve(l) }()
	t.Cleanup(func() {
		_, _ = near.Close(), v.server.Close()
		time.Sleep(time.Second) // net/http pauses after a refusal
	})
	return v
}

// greet makes the TLS handshake, which is otherwise left to the first read or write.
func (v visit) greet() {
	if client, ok := v.Conn.(*tls.Conn); ok {
		v.check(client.Handshake())
	}
}

// eachWay runs a test on a fake clock, with and without TLS.
func eachWay(t *testing.T, test func(visit)) {
	for name, secure := range map[string]bool{"plain": false, "tls": true} {
		t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(connect(t, secure)) }) })
	}
}

func (v visit) check(err error) {
	if v.t.Helper(); err != nil {
		v.t.Fatal(err)
	}
}

func (v visit) ask(bodyBytes int) {
	v.t.Helper()
	_, err := fmt.Fprintf(v, "POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n", bodyBytes)
	v.check(err)
	answer, err := http.ReadResponse(bufio.NewReader(v), nil)
	v.check(err)
	defer answer.Body.Close()
	if text, err := io.ReadAll(answer.Body); err != nil || answer.StatusCode != http.StatusNotFound {
		v.t.Fatalf("the answer is %s: %q, %v", answer.Status, text, err)
	}
}

// takes checks how long it is until something happens, to the second. Whatever the server still sends is dropped.
func (v visit) takes(want time.Duration, event <-chan struct{}) {
	v.t.Helper()
	began := time.Now()
	go func() { _, _ = io.Copy(io.Discard, v) }()
	if <-event; time.Since(began).Truncate(time.Second) != want {
		v.t.Errorf("that took %s, and not %s", time.Since(began), want)
	}
}

// trickle sends a byte every three seconds, for as long as it can.
func (v visit) trickle() {
	for _, err := v.Write([]byte("G")); err == nil; _, err = v.Write([]byte("G")) {
		select {
		case <-time.After(3 * time.Second):
		case <-v.far.closed:
		}
	}
}

func TestAConnectionMayBeIdleBeforeItsFirstRequestAsBetweenTwo(t *testing.T) {
	eachWay(t, func(v visit) {
		if _, secure := v.Conn.(*tls.Conn); secure {
			time.Sleep(119 * time.Second)
			v.greet()
		}
		for range 2 {
			time.Sleep(119 * time.Second)
			v.ask(0)
		}
		v.takes(2*time.Minute, v.far.hungUp)
	})
}

func TestAConnectionThatIsNeverUsedIsClosed(t *testing.T) {
	eachWay(t, func(v visit) { v.takes(2*time.Minute, v.far.hungUp) })
}

func TestHeadersHaveTenSecondsFromTheirFirstByte(t *testing.T) {
	eachWay(t, func(v visit) {
		time.Sleep(time.Minute)
		go v.trickle()
		v.takes(10*time.Second, v.far.hungUp)
	})
}

func TestARefusedClientMayFinishSending(t *testing.T) {
	eachWay(t, func(v visit) {
		v.ask(1 << 30)
		v.takes(0, v.far.hungUp)
		n, err := v.Write(make([]byte, 65<<20))
		if err == nil || n < 63<<20 { // TLS takes a little of it
			v.t.Errorf("it could send %d bytes: %v", n, err)
		}
	})
}

func TestARefusedClientIsNotWaitedForLong(t *testing.T) {
	eachWay(t, func(silent visit) {
		silent.ask(1 << 30)
		silent.takes(5*time.Second, silent.far.closed)
	})
	eachWay(t, func(slow visit) {
		slow.ask(1 << 30)
		go slow.trickle()
		slow.takes(30*time.Second, slow.far.closed)
	})
}

func TestAServerThatStopsWaitsForNoClient(t *testing.T) {
	unused, hesitant := visit.greet, func(v visit) { go v.trickle() }
	idle, lingering := func(v visit) { v.ask(0) }, func(v visit) { v.ask(1 << 30) }
	for _, become := range []func(visit){unused, hesitant, idle, lingering} {
		eachWay(t, func(v visit) {
			become(v)
			go func() {
				time.Sleep(time.Second)
				_ = v.server.Shutdown(v.t.Context())
			}()
			v.takes(time.Second, v.far.closed)
		})
	}
}
