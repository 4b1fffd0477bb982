package jsonl

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/rig/rig/internal/unit"
)

const (
	end       = -1   // of the input
	separator = 0x1e // begins each record of a JSON text sequence
	controlZ  = 0x1a // ends a file on old Windows
	bom       = "\ufeff"
)

// scanner finds where records begin and end. It leaves the rest of the grammar to [check].
type scanner struct {
	in    *bufio.Reader
	err   error
	limit int

	line    int
	indent  int  // the width of what leads this line: blanks, and an array's punctuation
	begun   bool // the line has had more than that
	afterCR bool

	array   int  // the line of the "[" that holds the records, or 0
	faulted bool // a fault was reported since that "["
	junk    int  // the last line that was reported as no object

	text []byte // the record so far, cut off once it is past the limit
}

// record returns the next record, and false if there is none.
func (s *scanner) record() (Record, bool) {
	for {
		s.skipBlanks()
		s.text = s.text[:0]
		line := s.line
		switch c := s.peek(); {
		case c == end:
			line, s.array = s.array, 0
			return Record{Line: line, Err: errors.New("the array that begins here is never closed; the file may be cut short")}, line > 0 && !s.faulted
		case c == '{':
			if err := s.object(); err != nil {
				s.faulted = true
				return Record{Line: line, Err: err}, true
			}
			return Record{Line: line, JSON: bytes.Clone(s.text)}, true
		case c == '[' && s.array == 0:
			s.array, s.faulted = line, false
		case c == ']' && s.array > 0:
			s.array = 0
		case c == ',' || c == separator || c == controlZ:
		default:
			if s.skipJunk(); s.junk == line {
				continue
			}
			s.junk, s.faulted = line, true
			return Record{Line: line, Err: fmt.Errorf(`%.*q is not a JSON object; write one like {"text": "..."} on each line`, maxEcho, s.text)}, true
		}
		s.take()
	}
}

// object reads from a "{" to its "}", or to where the next record must begin.
func (s *scanner) object() error {
	line, indent := s.line, s.indent
	var n nesting
	var flush bool // its members stand right under its brace, so indentation tells nothing
	for {
		fresh := false
		if !n.quoted {
			before := s.line
			s.skipBlanks()
			fresh = s.line > before
		}
		c := s.peek()
		outdented := fresh && s.indent <= indent
		flush = flush || outdented && c == '"'
		if c == end || c == separator || n.depth > 0 && n.endsBefore(c, fresh, outdented && !flush) {
			return errors.New("it is cut short: a closing quote or bracket is missing")
		}
		if c == '\n' || c == '\r' { // no string spans lines, and the rest of the record may still balance
			n.quoted, n.escaped = false, false
			continue
		}
		if n.add(s.take()); n.depth == 0 {
			break
		}
	}
	switch {
	case len(s.text) > s.limit:
		return fmt.Errorf("it is larger than %s; split it", unit.Bytes(int64(s.limit)))
	case n.deepest > maxDepth:
		return fmt.Errorf("it is nested more than %d deep", maxDepth)
	}
	return check(s.text, line)
}

// skipJunk passes over an array's element, or else the rest of the line, so
// that an object that was commented out is not taken for a record.
func (s *scanner) skipJunk() {
	element := s.array > 0 && strings.ContainsRune(`["-0123456789tfn`, rune(s.peek()))
	var n nesting
	for c := s.peek(); c != end && c != '\n' && c != '\r' && c != separator; c = s.peek() {
		if element && !n.quoted && n.depth == 0 && (c == ',' || c == ']') {
			return
		}
		n.add(s.take())
	}
}

func (s *scanner) skipBlanks() {
	for {
		switch s.peek() {
		case ' ', '\t', '\n', '\r':
			s.take()
		case int(bom[0]): // cat leaves one where each file began
			next, err := s.in.Peek(len(bom))
			if s.err = cmp.Or(s.err, err); string(next) != bom {
				return
			}
			_, _ = s.in.Discard(len(bom)) // they are buffered
		default:
			return
		}
	}
}

func (s *scanner) peek() int {
	if s.in.Buffered() == 0 && s.err == nil {
		_, s.err = s.in.Peek(1)
	}
	if s.in.Buffered() == 0 {
		return end
	}
	next, _ := s.in.Peek(1) // it is buffered
	return int(next[0])
}

// take consumes the byte that peek returned. Every kind of line end is kept as "\n".
func (s *scanner) take() byte {
	c, _ := s.in.ReadByte() // it is buffered
	secondHalf := s.afterCR && c == '\n'
	s.afterCR = c == '\r'
	switch {
	case secondHalf:
		return c
	case c == '\n' || c == '\r':
		c, s.line, s.indent, s.begun = '\n', s.line+1, 0, false
	case !s.begun && (c == ' ' || c == '\t' || c == '[' || c == ','):
		s.indent++
	default:
		s.begun = true
	}
	if len(s.text) <= max(s.limit, maxEcho) {
		s.text = append(s.text, c)
	}
	return c
}
