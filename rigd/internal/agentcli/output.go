package agentcli

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// maxLineBytes is far more than any answer. Longer lines are tools' results, and are skipped.
const maxLineBytes = 16 << 20

type line struct {
	text            []byte // never empty, unless it was too long
	stderr, tooLong bool
}

func readLines(from io.ReadCloser, blank line, to chan<- line) {
	defer from.Close()
	reader := bufio.NewReaderSize(from, 64<<10)
	for l := blank; ; {
		part, err := reader.ReadSlice('\n')
		if l.tooLong || len(l.text)+len(part) > maxLineBytes {
			l.text, l.tooLong = nil, true
		} else {
			l.text = append(l.text, part...)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if l.text = bytes.TrimSpace(l.text); len(l.text) > 0 || l.tooLong {
			to <- l
		}
		if l = blank; err != nil {
			return
		}
	}
}

// output is a pipe from the CLI. At its read deadline it gives what it still holds, and then ends.
// The result is the last line, and a reader that was held up must not lose it.
type output struct {
	pipe *os.File
	rest io.Reader // nil until the deadline
}

func (o *output) Read(p []byte) (int, error) {
	if o.rest == nil {
		n, err := o.pipe.Read(p)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		held := 0
		if raw, err := o.pipe.SyscallConn(); err == nil && o.pipe.SetReadDeadline(time.Time{}) == nil {
			_ = raw.Control(func(fd uintptr) { held, _ = unix.IoctlGetInt(int(fd), unix.TIOCINQ) }) // which cannot fail on an open pipe
		}
		o.rest = io.LimitReader(o.pipe, int64(held))
	}
	return o.rest.Read(p)
}

func (o *output) Close() error { return o.pipe.Close() }
