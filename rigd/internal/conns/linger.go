package conns

import (
	"context"
	"time"
)

// Limits on what is read and dropped as a connection closes.
const (
	maxLingerBytes = 64 << 20
	lingerTimeout  = 30 * time.Second
	lingerSilence  = 5 * time.Second
)

// linger says that nothing more will be sent, and then lets the client finish. Closing with input unread resets
// the connection, and a client that reads no reply until it has sent its whole body would never see why it was refused.
func (c *conn) linger() {
	half, ok := c.Conn.(interface{ CloseWrite() error })
	if !ok || c.of.life.Err() != nil || half.CloseWrite() != nil {
		return
	}
	defer context.AfterFunc(c.of.life, func() { _ = c.Conn.Close() })() // a server that stops waits for no client
	dropped, giveUp := make([]byte, 4<<10), time.Now().Add(lingerTimeout)
	for left := maxLingerBytes; left > 0 && time.Now().Before(giveUp); {
		_ = c.Conn.SetReadDeadline(time.Now().Add(min(lingerSilence, time.Until(giveUp)))) // if it fails, so does Read
		n, err := c.Conn.Read(dropped)
		if left -= n; err != nil {
			return
		}
	}
}
