package mcp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rig/rig/rigd/client"
)

// Limits on what a model is shown.
const (
	maxResultBytes = 48 << 10
	maxErrorBytes  = 4 << 10
	usualItems     = 10
	maxItems       = 25
	// minValueBytes is longer than any id, receipt, claim or cursor, so none of those is ever cut.
	minValueBytes = 256
)

const cutNotice = `Long values were cut, where they end in [cut: N bytes in all]. To read one, get its record with look or memory_recall, ` +
	`and give "part", such as "/body".`

// result is the API's answer, as JSON.
type result []byte

func answer[T any](value T, err error) (result, error) {
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err = encoder.Encode(value)
	return bytes.TrimSpace(out.Bytes()), err
}

func done(err error) (result, error) { return answer(client.Done{OK: true}, err) }

func created(id string, err error) (result, error) { return answer(client.Created{ID: id}, err) }

// items returns the size of a page.
func items(limit int) int { return min(cmp.Or(limit, usualItems), maxItems) }

// bounded returns the result within maxResultBytes, and a notice if that took cutting. It cuts
// values and never drops a record, since mail that was taken has to show its receipt.
func (r result) bounded() []string {
	if len(r) <= maxResultBytes {
		return []string{string(r)}
	}
	for room := maxResultBytes * 3 / 4; room >= minValueBytes; room /= 2 {
		shorter, err := r.cut(room)
		if err != nil {
			break
		} else if len(shorter) <= maxResultBytes {
			return []string{string(shorter), cutNotice}
		}
	}
	return []string{head(string(r), maxResultBytes), "The result was cut short, and is not whole JSON. Ask again with a lower limit."}
}

// cut returns the result with no field of a record longer than room.
func (r result) cut(room int) (result, error) {
	var out bytes.Buffer
	decoder, encoder := jsontext.NewDecoder(bytes.NewBuffer(r)), jsontext.NewEncoder(&out)
	for {
		var err error
		if kind := decoder.PeekKind(); kind == '}' || kind == ']' || (kind == '{' || kind == '[') && holdsRecords(decoder) {
			var token jsontext.Token
			if token, err = decoder.ReadToken(); err == nil {
				err = encoder.WriteToken(token)
			}
		} else if value, failure := decoder.ReadValue(); failure != nil {
			err = failure
		} else if text := textOf(value); len(text) > room {
			err = encoder.WriteToken(jsontext.String(fmt.Sprintf("%s[cut: %d bytes in all]", head(text, room), len(text))))
		} else {
			err = encoder.WriteValue(value)
		}
		if err != nil || decoder.StackDepth() == 0 {
			return bytes.TrimSpace(out.Bytes()), err
		}
	}
}

// holdsRecords reports whether the next value is a record or a list of them. Any other is cut as one piece of text.
func holdsRecords(d *jsontext.Decoder) bool {
	switch d.StackDepth() {
	case 0:
		return true
	case 1:
		return !slices.Contains([]string{"action", "result", "checkpoint", "receipt", "steps", "sources", "included"}, d.StackPointer().LastToken())
	default:
		inside, _ := d.StackIndex(d.StackDepth())
		return inside == '['
	}
}

// piece is a stretch of one long value.
type piece struct {
	Text       string `json:"text"`
	NextOffset int    `json:"next_offset,omitempty"`
	Bytes      int    `json:"bytes"`
}

// part returns a piece of the value at a JSON Pointer.
func (r result) part(pointer string, offset int) (string, error) {
	value := jsontext.Value(r)
	if !jsontext.Pointer(pointer).IsValid() {
		return "", fmt.Errorf(`part %.100q is not a JSON Pointer; write it as in "/body" or "/posts/0/body"`, pointer)
	}
	for name := range jsontext.Pointer(pointer).Tokens() {
		if value = member(value, name); value == nil {
			return "", fmt.Errorf(`the result has no part %.100q; call without "part" to see what it has`, pointer)
		}
	}
	text := textOf(value)
	if offset < 0 || offset > len(text) {
		return "", fmt.Errorf("offset %d is outside the part, which has %d bytes; start at 0, and go on at each next_offset", offset, len(text))
	}
	offset = len(head(text, offset))
	for room := maxResultBytes * 3 / 4; ; room /= 2 { // escapes can make text six times as long
		p := piece{Text: head(text[offset:], room), Bytes: len(text)}
		if end := offset + len(p.Text); end < len(text) {
			p.NextOffset = end
		}
		if out, err := answer(p, nil); len(out) <= maxResultBytes {
			return string(out), err
		}
	}
}

// member returns the named field of an object or the numbered item of a list, or nil.
func member(value jsontext.Value, name string) jsontext.Value {
	var list []jsontext.Value
	if i, err := strconv.Atoi(name); err == nil && json.Unmarshal(value, &list) == nil && i >= 0 && i < len(list) {
		return list[i]
	}
	var fields map[string]jsontext.Value
	_ = json.Unmarshal(value, &fields) // what is no object has no fields
	return fields[name]
}

// textOf returns a string's text, and any other value as JSON.
func textOf(value jsontext.Value) string {
	if text, err := jsontext.AppendUnquote(nil, value); err == nil {
		return string(text)
	}
	return string(value)
}

// head returns at most n bytes of text, and ends between characters.
func head(text string, n int) string {
	if len(text) <= n {
		return text
	}
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:n]
}
