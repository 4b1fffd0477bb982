// Package model asks an OpenAI-compatible endpoint for text, tool calls and embeddings.
//
// A call is one request on its own connection to the configured address, and takes nothing from
// the environment. Operators read its errors and requests hold private text, so an error quotes
// neither the request, the reply, the key nor the URL.
package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	openai "github.com/sashabaranov/go-openai"

	"github.com/rig/rig/internal/textfile"
	"github.com/rig/rig/internal/weburl"
)

// Limits on a call. Going over one is an error.
const (
	DefaultTimeout = 2 * time.Minute
	MaxDimensions  = 8192
	maxReplyBytes  = 32 << 20
	maxHeaderBytes = 64 << 10
	maxKeyBytes    = 16 << 10
)

// Endpoint is one model on one server.
type Endpoint struct {
	URL     string        // as in http://127.0.0.1:11434/v1
	Name    string        // of the model
	KeyFile string        // read at each call, so that a key can be rotated; empty for no key
	Key     string        // in place of a file
	Timeout time.Duration // of a whole call; zero for DefaultTimeout
}

// call runs one request of the SDK, and puts an error of our own in place of any of the SDK's,
// which quote the URL and the reply.
func (e Endpoint) call(ctx context.Context, request func(context.Context, *openai.Client) error) error {
	if err := checkURL(e.URL); err != nil {
		return err
	}
	key, err := e.key()
	if err != nil {
		return err
	}
	timeout := cmp.Or(e.Timeout, DefaultTimeout)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	x := &exchange{}
	config := openai.DefaultConfig(key)
	config.BaseURL, config.HTTPClient = strings.TrimRight(e.URL, "/"), x
	switch err = request(limited, openai.NewClientWithConfig(config)); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		err = ctx.Err()
	case limited.Err() != nil:
		err = fmt.Errorf("no reply within %s (%w); raise the timeout or use a smaller model", timeout, limited.Err())
	case x.failure != nil:
		err = x.failure
	case x.chose:
		err = errUnreadable
	default:
		err = errors.New("the reply is not the JSON of the OpenAI API; check the URL, which usually ends in /v1")
	}
	if x.connected.Load() && !errors.As(err, new(status)) {
		return cutShort{err}
	}
	return err
}

// errUnreadable is a fault of one reply, and no outage.
var errUnreadable = errors.New("the reply has a message that cannot be read")

type cutShort struct{ error }

func (c cutShort) Unwrap() error { return c.error }

// MayBeBilled reports whether a call that failed had reached its endpoint, and was not turned away.
func MayBeBilled(err error) bool { return errors.As(err, new(cutShort)) }

func checkURL(address string) error {
	switch u, err := weburl.Parse(address, "http://127.0.0.1:11434/v1"); {
	case err != nil:
		return err
	case u.User != nil, u.RawQuery != "":
		return errors.New("the URL holds a user, a password or a query; remove it, and put a key in a key file")
	}
	return nil
}

func (e Endpoint) key() (string, error) {
	if e.KeyFile == "" {
		return e.Key, nil
	}
	text, err := textfile.Read(e.KeyFile, maxKeyBytes)
	if err != nil {
		// The path is left out in case the key itself was given as the path.
		return "", fmt.Errorf("cannot read the key file: %w", cmp.Or(errors.Unwrap(err), err))
	}
	key := strings.TrimSpace(string(text))
	if key == "" || strings.ContainsFunc(key, func(c rune) bool { return c <= ' ' || c > '~' }) {
		return "", errors.New("the key file must hold the key alone, on one line")
	}
	return key, nil
}

// failed names the model. The verb shortens the name, and escapes NUL and what is not UTF-8.
func (e Endpoint) failed(action string, err error) error {
	return fmt.Errorf("cannot %s with model %.80q: %w", action, e.Name, err)
}
