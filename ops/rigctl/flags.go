package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/rig/rig/internal/unit"
	"github.com/rig/rig/rigd/client"
)

const maxText = 1 << 20

// duration is a flag that reads lengths of time as the configuration does.
type duration time.Duration

func (d *duration) Type() string { return "DURATION" }

func (d *duration) String() string {
	if *d == 0 {
		return ""
	}
	return unit.Duration(time.Duration(*d))
}

func (d *duration) Set(text string) error {
	parsed, err := unit.ParseDuration(text)
	*d = duration(parsed)
	return err
}

// size is a flag that reads bytes as the configuration does.
type size int64

func (s *size) Type() string   { return "SIZE" }
func (s *size) String() string { return "" }

func (s *size) Set(text string) error {
	parsed, err := unit.ParseBytes(text)
	if *s = size(parsed); err == nil && parsed == 0 {
		return errors.New("give a size above 0")
	}
	return err
}

// share is a flag for a number from 0 to 1, which is nil until it is given.
type share struct{ value **float64 }

func (s share) Type() string   { return "N" }
func (s share) String() string { return "" }

func (s share) Set(text string) error {
	x, err := strconv.ParseFloat(text, 64)
	if *s.value = &x; err != nil || !(x >= 0 && x <= 1) {
		return errors.New("give a number from 0 to 1")
	}
	return nil
}

// count is a flag for a number from 0, which is nil until it is given.
type count struct{ value *int }

func (c *count) Type() string   { return "N" }
func (c *count) String() string { return "" }

func (c *count) Set(text string) error {
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return errors.New("give a whole number, from 0")
	}
	c.value = new(int(n))
	return nil
}

// moment is a flag for a time, or for how long ago it was.
type moment time.Time

func (m *moment) Type() string   { return "TIME" }
func (m *moment) String() string { return "" }

func (m *moment) Set(text string) error {
	t, ok := timeOf(text, -1)
	if *m = moment(t); !ok {
		return errors.New("write how long ago, as in 24h, or a time, as in 2026-01-02 or 2026-01-02T15:04:05Z")
	}
	return nil
}

// future is a flag for a time, or for how long it is until then.
type future time.Time

func (f *future) Type() string   { return "TIME" }
func (f *future) String() string { return "" }

func (f *future) Set(text string) error {
	t, ok := timeOf(text, +1)
	if *f = future(t); !ok {
		return errors.New("write how long from now, as in 2h, or a time, as in 2026-01-02 or 2026-01-02T15:04:05Z")
	}
	return nil
}

// timeOf reads a time, or a length of time from now in the direction of sign.
func timeOf(text string, sign int64) (time.Time, bool) {
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return t, true
		}
	}
	d, err := unit.ParseDuration(text)
	return time.Now().Add(time.Duration(sign * int64(d))), err == nil
}

func pageFlags(command *cobra.Command, page *client.Page, limit int) {
	command.Flags().IntVarP(&page.Limit, "limit", "n", limit, "list at most this many, up to 1000")
	command.Flags().StringVar(&page.Cursor, "cursor", "", "go on from where an earlier list ended")
}

// optional returns the one argument that a command may be given.
func optional(args []string) string { return strings.Join(args, "") }

// textOf joins the words of a message or a memory. A lone "-" stands for standard input.
func textOf(words []string) (string, error) {
	text := strings.Join(words, " ")
	if text == "-" {
		read, err := io.ReadAll(io.LimitReader(os.Stdin, maxText+1))
		if err != nil {
			return "", fmt.Errorf("cannot read standard input: %w", err)
		}
		if text = string(read); len(text) > maxText {
			return "", errors.New("the text is over the limit of 1MiB")
		}
	}
	if !utf8.ValidString(text) { // JSON would replace the bytes, and say nothing
		return "", errors.New("the text is not valid UTF-8; encode binary data, for example as base64")
	}
	return text, nil
}
