package tools

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// maxPipe is the most that Linux lets a user's pipe hold, by default.
const maxPipe = 1 << 20

// pipes are the standard input and output of an MCP server. They show whether any of a call has reached it, which
// errors do not: a server can answer with the same ones, and one that is exiting still lets its input fill.
//
// Those of os/exec would also close when the server exits, with its last answer unread.
type pipes struct {
	in, out *os.File
	unread  *os.File // the server's end of in
	ending  sync.Once

	mu   sync.Mutex // held throughout a write
	sent int
}

// startPiped calls start, which starts c.
func startPiped(c *exec.Cmd, start func() error) (*pipes, error) {
	unread, in, inErr := os.Pipe()
	out, written, outErr := os.Pipe()
	defer written.Close()
	p := &pipes{in: in, out: out, unread: unread}
	err := cmp.Or(inErr, outErr)
	if err == nil {
		c.Stdin, c.Stdout = unread, written
		err = start()
	}
	if err != nil {
		_ = p.Close()
		return nil, err
	}
	return p, nil
}

// Connect makes them the transport of a session.
func (p *pipes) Connect(ctx context.Context) (sdk.Connection, error) {
	c, err := (&sdk.IOTransport{Reader: p.out, Writer: p}).Connect(ctx)
	return connection{c, p}, err
}

// connection has ended the input by the time that a call fails because the output has ended, or is not MCP.
type connection struct {
	sdk.Connection
	pipes *pipes
}

func (c connection) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := c.Connection.Read(ctx)
	if err != nil {
		c.pipes.endInput()
	}
	return message, err
}

func (p *pipes) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	n, err := p.in.Write(text)
	p.sent += n
	return n, err
}

// given returns how many bytes the server has read, or still may.
func (p *pipes) given() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.sent
}

// endInput interrupts a write, and takes back what the server has not read.
func (p *pipes) endInput() {
	p.ending.Do(func() {
		_ = p.in.Close()
		p.mu.Lock()
		defer p.mu.Unlock()
		// One read, so that the server cannot get a later part. It must not wait, since the server may have opened the pipe to write.
		if fd := int(p.unread.Fd()); syscall.SetNonblock(fd, true) == nil {
			n, _ := syscall.Read(fd, make([]byte, maxPipe))
			p.sent -= max(n, 0)
		}
		_ = p.unread.Close()
	})
}

// Close may be called again.
func (p *pipes) Close() error {
	p.endInput()
	_ = p.out.Close()
	return nil
}
