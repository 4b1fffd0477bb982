package tools

import (
	"cmp"
	"os"
	"os/exec"
	"sync"
)

// maxPipe is the most that Linux lets a user's pipe hold, by default.
const maxPipe = 1 << 20

// pipes are the standard input and output of a server. They show whether any of a call has reached it, which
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

// Read has ended the input by the time that it reports the end of the output.
func (p *pipes) Read(text []byte) (int, error) {
	n, err := p.out.Read(text)
	if err != nil {
		p.endInput()
	}
	return n, err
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
		n, _ := p.unread.Read(make([]byte, maxPipe)) // at once, so that the server cannot get a later part
		p.sent -= n
		_ = p.unread.Close()
	})
}

// Close may be called again.
func (p *pipes) Close() error {
	p.endInput()
	_ = p.out.Close()
	return nil
}
