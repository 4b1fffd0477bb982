package logfile

import (
	"bytes"
	"errors"
	"path"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"
)

const (
	// filesKept is how many files share the budget, so a rotation drops at most this part of it.
	filesKept  = 8
	flushBytes = 512 << 10
)

// Writer appends to an instance's files and keeps them within a budget. It never
// fails: what cannot be written is dropped and counted, because a run must not
// block on a full disk.
type Writer struct {
	series
	budget, fileBytes int64

	fd       int // negative when no file is open
	sequence int
	buffer   []byte
	prefix   []byte
	text     int64 // bytes of the agent's own in buffer

	Dropped int64 // bytes of output, in all
	Err     error // why the last write failed; nil once one succeeds
	noted   int64 // the part of Dropped that the log itself mentions
}

// NewWriter returns a writer that continues the instance's newest file.
func NewWriter(dir string, instance int, budget int64) *Writer {
	return &Writer{series: series{dir, instance}, budget: budget, fileBytes: budget / filesKept, fd: -1, buffer: make([]byte, 0, 1<<10)}
}

// Write stores the lines in text. If text does not end in a newline, its last
// record is marked as continued.
func (w *Writer) Write(stream Stream, text []byte, now time.Time) {
	w.prefix = append(now.UTC().AppendFormat(w.prefix[:0], timeLayout), ' ')
	if missed := w.Dropped - w.noted; missed > 0 {
		w.add(Notes, ' ', append(strconv.AppendInt([]byte("dropped "), missed, 10), " bytes of output that could not be written"...))
		if w.flush(); w.Err == nil {
			w.noted = w.Dropped
		}
	}
	longest := int(min(maxText, w.fileBytes/2))
	limit := int(min(flushBytes, w.fileBytes/2))
	for len(text) > 0 {
		end, used, mark := len(text), len(text), byte(continues)
		if i := bytes.IndexByte(text[:min(len(text), longest+1)], '\n'); i >= 0 {
			end, used, mark = i, i+1, ' '
		} else if end > longest {
			end = WholeRunes(text[:longest])
			used = end
		}
		if len(w.buffer)+prefixBytes+end >= limit {
			w.flush()
		}
		if w.add(stream, mark, text[:end]); stream != Notes {
			w.text += int64(used)
		}
		text = text[used:]
	}
	w.flush()
}

// WholeRunes returns the length of text without a UTF-8 sequence that its end cuts short.
func WholeRunes(text []byte) int {
	for i := len(text) - 1; i >= 0 && i > len(text)-utf8.UTFMax; i-- {
		if utf8.RuneStart(text[i]) && !utf8.FullRune(text[i:]) {
			return i
		}
	}
	return len(text)
}

func (w *Writer) add(stream Stream, mark byte, text []byte) {
	if len(w.buffer)+prefixBytes+len(text) >= cap(w.buffer) && cap(w.buffer) < flushBytes {
		w.buffer = append(make([]byte, 0, flushBytes), w.buffer...) // in one step, since a keeper never collects garbage
	}
	if len(w.buffer) > floodBytes && mark != continues {
		w.buffer = append(w.buffer, ditto)
	} else {
		w.buffer = append(append(append(w.buffer, w.prefix...), stream...), mark)
	}
	w.buffer = append(append(w.buffer, text...), '\n')
}

func (w *Writer) flush() {
	if len(w.buffer) == 0 {
		return
	}
	if w.Err = w.store(); w.Err != nil {
		w.Dropped += w.text
	}
	w.buffer, w.text = w.buffer[:0], 0
}

func (w *Writer) store() error {
	var file unix.Stat_t
	// People delete logs to free a disk. Writing on to a deleted file would free nothing.
	if w.fd < 0 || unix.Fstat(w.fd, &file) != nil || file.Nlink == 0 {
		if err := w.open(slices.Max(append(w.sequences(), w.sequence+1)), &file); err != nil {
			return err
		}
	}
	if file.Size > 0 && file.Size+int64(len(w.buffer)) > w.fileBytes {
		if err := w.open(w.sequence+1, &file); err != nil {
			return err
		}
	}
	n, err := unix.Write(w.fd, w.buffer)
	if err == nil && n < len(w.buffer) {
		err = errors.Join(unix.ENOSPC, unix.Ftruncate(w.fd, file.Size)) // leave no torn record
	}
	return err
}

// open makes a file the current one, and removes the oldest until there is room for it to fill.
func (w *Writer) open(sequence int, file *unix.Stat_t) error {
	w.Close()
	for _, dir := range []string{path.Dir(w.dir), w.dir} {
		_ = unix.Mkdir(dir, 0o700) // it exists, or opening the file says what is wrong
	}
	total := w.fileBytes
	for _, older := range slices.Backward(w.sequences()) {
		if older < sequence && unix.Stat(w.path(older), file) == nil {
			if total += file.Size; total > w.budget {
				_ = unix.Unlink(w.path(older)) // tried again at the next rotation
			}
		}
	}
	fd, err := unix.Open(w.path(sequence), unix.O_WRONLY|unix.O_APPEND|unix.O_CREAT|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	w.fd, w.sequence = fd, sequence
	return unix.Fstat(fd, file)
}

// Shrink gives back the memory that a flood has used.
func (w *Writer) Shrink() { FreeRest(w.buffer) }

// FreeRest gives the kernel the whole pages of a buffer that lie past its length. They read as zeros afterwards.
func FreeRest(buffer []byte) {
	page := unix.Getpagesize()
	if from, to := (len(buffer)/page+1)*page, cap(buffer)/page*page; from < to {
		_ = unix.Madvise(buffer[from:to], unix.MADV_DONTNEED) // it refuses one that starts within a page, as only small ones do
	}
}

// Close closes the current file.
func (w *Writer) Close() {
	if w.fd >= 0 {
		_ = unix.Close(w.fd)
		w.fd = -1
	}
}
