package wire

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	headerBytes = 4
	maxMessage  = 8 << 20
	renewalMark = 1<<32 - 1 // in the place of a length
)

// errMalformed is the error for bytes that are no message.
var errMalformed = errors.New("malformed keeper message")

// codec visits a message's fields, either to write them all or to read one. A
// message thus lists its fields once, with no reflection to weigh the keeper down.
type codec struct {
	out         []byte
	reading     bool
	name, value string
	err         error
}

func (c *codec) text(name string, v *string) {
	if c.reading && name == c.name {
		*v = c.value
	} else if !c.reading && *v != "" {
		c.put(name, *v)
	}
}

func (c *codec) list(name string, v *[]string) {
	if c.reading && name == c.name {
		*v = append(slices.Grow(*v, max(0, 32-len(*v))), c.value) // likewise in one step
	} else if !c.reading {
		for _, item := range *v {
			c.put(name, item)
		}
	}
}

func (c *codec) flag(name string, v *bool) {
	if c.reading && name == c.name {
		*v = true
	} else if !c.reading && *v {
		c.put(name, "1")
	}
}

func number[N ~int | ~int64](c *codec, name string, v *N) {
	if c.reading && name == c.name {
		n, err := strconv.ParseInt(c.value, 10, 64)
		if *v = N(n); err != nil {
			c.err = errMalformed
		}
	} else if !c.reading && *v != 0 {
		c.out = append(append(c.out, name...), '=')
		c.out = append(strconv.AppendInt(c.out, int64(*v), 10), 0)
	}
}

func (c *codec) put(name, value string) {
	c.out = append(append(c.out, name...), '=')
	c.out = append(append(c.out, strings.ReplaceAll(value, "\x00", "")...), 0)
}

// Append adds the encoded order to buffer.
func (o *Order) Append(buffer []byte) []byte {
	c := codec{out: append(buffer, 0, 0, 0, 0)}
	o.fields(&c)
	return c.seal(len(buffer))
}

// Append adds the encoded status to buffer.
func (s *Status) Append(buffer []byte) []byte {
	c := codec{out: append(buffer, 0, 0, 0, 0)}
	s.fields(&c)
	return c.seal(len(buffer))
}

func (c *codec) seal(start int) []byte {
	binary.BigEndian.PutUint32(c.out[start:], uint32(len(c.out)-start-headerBytes))
	return c.out
}

// AppendRenewal adds to buffer the message that moves a run's deadline.
func AppendRenewal(buffer []byte, until time.Duration) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(buffer, renewalMark), uint64(until))
}

// OrderReader reads what rigd sends to a keeper.
type OrderReader struct {
	io.Reader
	scratch [8]byte
}

// Next returns an order, or else nil and the deadline of a renewal.
func (r *OrderReader) Next() (order *Order, until time.Duration, err error) {
	if _, err := io.ReadFull(r.Reader, r.scratch[:headerBytes]); err != nil {
		return nil, 0, err
	}
	if size := binary.BigEndian.Uint32(r.scratch[:]); size != renewalMark {
		order = &Order{}
		return order, 0, readBody(r.Reader, size, order.fields)
	}
	_, err = io.ReadFull(r.Reader, r.scratch[:])
	return nil, time.Duration(binary.BigEndian.Uint64(r.scratch[:])), err
}

// ReadStatus reads one status.
func ReadStatus(r io.Reader) (s Status, err error) {
	err = read(r, s.fields)
	return s, err
}

func read(r io.Reader, fields func(*codec)) error {
	var header [headerBytes]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return err
	}
	return readBody(r, binary.BigEndian.Uint32(header[:]), fields)
}

func readBody(r io.Reader, size uint32, fields func(*codec)) error {
	if size == 0 || size > maxMessage {
		return errMalformed
	}
	body := make([]byte, size, max(size, 1<<10)) // a size of buffer that the keeper's heap already has
	if _, err := io.ReadFull(r, body); err != nil {
		return err
	}
	c := codec{reading: true}
	for field := range strings.SplitSeq(string(body[:size-1]), "\x00") {
		var ok bool
		if c.name, c.value, ok = strings.Cut(field, "="); !ok {
			return errMalformed
		}
		fields(&c)
	}
	return c.err
}
