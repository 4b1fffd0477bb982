// Package sock reaches Unix sockets whose paths are too long for a socket
// address, as they are in a deep data directory.
package sock

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
)

// Name is that of the daemon's socket in its data directory.
const Name = "rigd.sock"

// LockName is that of the file beside it, which the daemon has locked for as long as it runs.
const LockName = "rigd.lock"

// MaxPath is the longest path that fits a socket address on every system.
const MaxPath = 103

// Dial connects to the socket at path.
func Dial(ctx context.Context, path string) (conn net.Conn, err error) {
	err = Via(path, func(address string) error {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", address)
		return err
	})
	return conn, err
}

// Via calls use with an address that stands for path during the call.
func Via(path string, use func(address string) error) error {
	if len(path) <= MaxPath {
		return use(path)
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(path)))
}
