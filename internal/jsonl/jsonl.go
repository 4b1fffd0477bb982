// Package jsonl reads JSON Lines as people save them, and the near relatives
// that get the same name: an array of objects, and the output of jq.
//
// It looks at each byte a fixed number of times, and holds one record at most.
package jsonl

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxDepth = 32 // of objects and arrays, counting the record itself
	maxEcho  = 12 // characters that an error repeats, since the text may be a secret
)

// Record is one JSON object, or why the text at Line is not one.
type Record struct {
	Line int    // where it begins, from 1
	JSON []byte // the caller's to keep
	Err  error
}

// Records reads objects of at most limit bytes. The iterator's own error is a failure of r, and ends it.
func Records(r io.Reader, limit int) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		s := scanner{in: bufio.NewReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop))), limit: limit, line: 1}
		for {
			record, found := s.record()
			if s.err != nil && !errors.Is(s.err, io.EOF) { // the record in hand is not to blame
				yield(Record{}, s.err)
				return
			}
			if !found || !yield(record, nil) {
				return
			}
		}
	}
}

// check says what is wrong with text that begins at a line and whose brackets balance.
func check(text []byte, line int) error {
	if !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return errors.New("it is not UTF-8 text; save the file as UTF-8")
	}
	_, err := jsontext.NewDecoder(bytes.NewBuffer(text)).ReadValue()
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return err
	}
	if errors.Is(err, jsontext.ErrDuplicateName) {
		return fmt.Errorf("it has the key %.*q twice", maxEcho, syntax.JSONPointer.LastToken())
	}
	// The whole error would repeat every key on the way to the fault.
	if below := bytes.Count(text[:syntax.ByteOffset], []byte{'\n'}); below > 0 {
		return fmt.Errorf("it is not valid JSON at line %d: %w", line+below, syntax.Err)
	}
	return fmt.Errorf("it is not valid JSON: %w", syntax.Err)
}
