package conns

import (
	"errors"
	"io"
	"net"
	"testing"
	"time"
)

func TestANewConnectionTakesThePlaceOfTheOldestSpareOne(t *testing.T) {
	raw, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	l, accepted := Limit(raw, 2), make(chan net.Conn)
	defer l.Close()
	go func() {
		for c, err := l.Accept(); err == nil; c, err = l.Accept() {
			accepted <- c
		}
	}()
	dial := func() net.Conn {
		c, err := net.Dial("tcp", l.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = c.Close() })
		_ = c.SetDeadline(time.Now().Add(time.Minute))
		return c
	}
	isClosed := func(what string, c net.Conn) {
		if _, err := c.Read([]byte{0}); !errors.Is(err, io.EOF) {
			t.Fatalf("%s is not closed: %v", what, err)
		}
	}
	first, firstServed := dial(), <-accepted
	release := Hold(withConn(t.Context(), firstServed))
	second, secondServed := dial(), <-accepted
	_, thirdServed := dial(), <-accepted
	isClosed("the spare one", second)
	_ = secondServed.Close() // as its server would, which must free no second place

	Hold(withConn(t.Context(), thirdServed))
	isClosed("one that finds all held", dial())
	if _, err := firstServed.Write(nil); err != nil {
		t.Fatal(err)
	}
	release()
	_, _ = dial(), <-accepted
	isClosed("one that was released", first)
}
