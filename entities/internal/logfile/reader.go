package logfile

import (
	"bytes"
	"os"
	"slices"
	"time"
)

// chunkBytes is read at a time. It exceeds the longest record.
const chunkBytes = 2 * maxText

// Record is one line of a file.
type Record struct {
	At       time.Time
	Instance int
	Stream   Stream
	Text     string
	Partial  bool // the stream's next record continues this line
}

// Instances returns the instances that have files in dir.
func Instances(dir string) (found []int) {
	eachFile(dir, func(instance, _ int) { found = append(found, instance) })
	slices.Sort(found)
	return slices.Compact(found)
}

// Reader reads an instance's records in order, across rotations. At the end it
// can be called again, to follow the writer.
type Reader struct {
	series
	file     *os.File
	sequence int
	offset   int64 // of the end of unread, in file
	unread   []byte
	last     Record // whose time and stream the next record may share
}

// NewReader returns a reader at the oldest record.
func NewReader(dir string, instance int) *Reader { return &Reader{series: series{dir, instance}} }

// Close releases the reader's file.
func (r *Reader) Close() {
	if r.file != nil {
		_ = r.file.Close()
	}
	r.file, r.offset, r.unread = nil, 0, nil
}

func (r *Reader) open(sequence int) {
	r.Close()
	r.sequence = sequence
	r.file, _ = os.Open(r.path(sequence)) // if it has been rotated away, so have its records
}

// SeekTail moves the reader to the last n records, and returns how many there are.
func (r *Reader) SeekTail(n int) (found int) {
	chunk := make([]byte, chunkBytes)
	for _, sequence := range slices.Backward(r.sequences()) {
		r.open(sequence)
		info, err := r.file.Stat()
		if err != nil {
			continue
		}
		// The nth record from the end starts after the newline that is number n+1 from it.
		for end := info.Size(); end > 0; {
			start := max(0, end-chunkBytes)
			got, _ := r.file.ReadAt(chunk[:end-start], start)
			for i := bytes.LastIndexByte(chunk[:got], '\n'); i >= 0; i = bytes.LastIndexByte(chunk[:i], '\n') {
				if found == n {
					r.offset = start + int64(i) + 1
					r.recallStamp()
					return found
				}
				found++
			}
			end = start
		}
	}
	return found
}

// recallStamp finds the last time and stream before the offset. Every write starts with them.
func (r *Reader) recallStamp() {
	before := make([]byte, min(r.offset, flushBytes))
	n, _ := r.file.ReadAt(before, r.offset-int64(len(before)))
	for _, line := range slices.Backward(bytes.Split(before[:n], []byte{'\n'})) {
		if len(line) > 0 && line[0] != ditto && r.parse(line) {
			return
		}
	}
}

// Next returns the next record, or false if there is none yet.
func (r *Reader) Next() (Record, bool) {
	for {
		line, rest, whole := bytes.Cut(r.unread, []byte{'\n'})
		if !whole {
			if !r.fill() && !r.advance() {
				return Record{}, false
			}
			continue
		}
		r.unread = rest
		if r.parse(line) {
			return r.last, true
		}
	}
}

// fill reads on from the start of the unfinished line, which the writer may
// have taken back, and reports whether that gave a whole one.
func (r *Reader) fill() bool {
	if r.file == nil {
		return false
	}
	r.offset, r.unread = r.offset-int64(len(r.unread)), nil
	info, err := r.file.Stat()
	if err != nil || info.Size() == r.offset {
		return false
	}
	if info.Size() < r.offset {
		r.offset = 0 // someone truncated the file
	}
	chunk := make([]byte, min(chunkBytes, info.Size()-r.offset))
	n, _ := r.file.ReadAt(chunk, r.offset)
	r.offset, r.unread = r.offset+int64(n), chunk[:n]
	if n == chunkBytes && bytes.IndexByte(chunk, '\n') < 0 {
		r.unread = nil // too long to be a record
		return true
	}
	return bytes.IndexByte(r.unread, '\n') >= 0
}

// advance moves to the next file, if the writer has.
func (r *Reader) advance() bool {
	for _, sequence := range r.sequences() {
		if sequence > r.sequence {
			// The writer may have added to this file between the last read and its rotation.
			if !r.fill() {
				r.open(sequence)
			}
			return true
		}
	}
	return false
}

// parse makes a line the last record, unless it is none.
func (r *Reader) parse(line []byte) bool {
	text := string(line)
	if len(text) > 0 && text[0] == ditto {
		r.last.Text, r.last.Partial = text[1:], false
		return !r.last.At.IsZero()
	}
	at, err := time.Parse(time.RFC3339, text[:min(len(text), len(timeLayout))])
	if err != nil || len(text) < prefixBytes {
		return false
	}
	r.last = Record{at, r.instance, Stream(text[len(timeLayout)+1 : prefixBytes-1]), text[prefixBytes:], text[prefixBytes-1] == continues}
	return true
}
