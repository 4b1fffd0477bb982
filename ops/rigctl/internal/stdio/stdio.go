// Package stdio relays MCP's stdio transport to a daemon's HTTP endpoint. It knows no tool, so it
// needs no SDK, and one that outlives an upgrade serves the new daemon's.
//
// Each request is answered once, unless it is cancelled, and none waits for another.
package stdio

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"
)

const (
	// maxLine is well over the daemon's limit, so that it is the daemon that refuses a request, and by its id.
	maxLine = 16 << 20
	// maxCalls is as many as the daemon lets one token have under way.
	maxCalls = 256
	// finishWait is how long calls may go on after the input ends. A script that pipes
	// them in gets its answers, and a wait whose client has died takes no more mail.
	finishWait = 5 * time.Second
)

// Daemon answers one message, and retries while it is away.
type Daemon interface {
	MCP(ctx context.Context, message []byte, header http.Header) ([]json.RawMessage, error)
}

type relay struct {
	daemon  Daemon
	working sync.WaitGroup

	mu      sync.Mutex
	calls   map[string]context.CancelFunc // by id
	version string                        // as initialize settled it

	writing sync.Mutex
	out     io.Writer
}

// Relay serves the messages of in until it or ctx ends. In the second case a read of in is left under way, since none can be interrupted.
func Relay(ctx context.Context, daemon Daemon, in io.Reader, out io.Writer) error {
	r := &relay{daemon: daemon, calls: map[string]context.CancelFunc{}, out: out}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	lines, ended := make(chan []byte), make(chan error, 1)
	go func() { ended <- readLines(ctx, in, lines) }()
	for {
		select {
		case line := <-lines:
			r.take(ctx, line)
		case err := <-ended:
			giveUp := time.AfterFunc(finishWait, cancel)
			r.working.Wait()
			giveUp.Stop()
			return err
		case <-ctx.Done():
			r.working.Wait()
			return ctx.Err()
		}
	}
}

func readLines(ctx context.Context, in io.Reader, lines chan<- []byte) error {
	scanner := bufio.NewScanner(in)
	for scanner.Buffer(nil, maxLine); scanner.Scan(); {
		if line := bytes.TrimSpace(scanner.Bytes()); len(line) > 0 {
			select {
			case lines <- bytes.Clone(line):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	if err := scanner.Err(); err != nil {
		return fmt.Errorf("cannot read a message: %w; send each on one line, of up to 1MiB", err)
	}
	return nil
}

// take relays requests alone. The daemon keeps no session and asks nothing, so it has no use for a notice or a response.
func (r *relay) take(ctx context.Context, line []byte) {
	m, refusal := parse(line)
	switch {
	case refusal != nil:
		r.write(refusal)
	case m.Method == "notifications/cancelled":
		r.cancel(string(m.Params.RequestID))
	case m.Method != "" && m.ID != nil:
		r.start(ctx, m, line)
	}
}

func (r *relay) start(ctx context.Context, m message, line []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	id := string(m.ID)
	if r.calls[id] != nil {
		r.write(rpcError(m.ID, invalidRequest, "a request with this id is under way; give each its own"))
		return
	} else if len(r.calls) >= maxCalls {
		r.write(m.failure(fmt.Errorf("%d requests are under way, which is the limit; retry when some are done", maxCalls)))
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	r.calls[id] = cancel
	header := m.header(r.version)
	r.working.Go(func() {
		defer cancel()
		answers, err := r.daemon.MCP(ctx, line, header)
		if err != nil {
			answers = []json.RawMessage{m.failure(err)}
		}
		if r.finish(m, answers); ctx.Err() == nil {
			r.write(answers...)
		}
	})
}

// finish comes before the answer is written, since the client acts on that at once.
func (r *relay) finish(m message, answers []json.RawMessage) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.calls, string(m.ID))
	if m.Method == "initialize" && len(answers) > 0 {
		r.version = agreedVersion(answers[0])
	}
}

// cancel closes a call's connection, which ends it in the daemon.
func (r *relay) cancel(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if cancel := r.calls[id]; cancel != nil {
		cancel()
	}
}

func (r *relay) write(messages ...json.RawMessage) {
	r.writing.Lock()
	defer r.writing.Unlock()
	for _, m := range messages {
		_, _ = fmt.Fprintf(r.out, "%s\n", m) // a client that has gone ends the input too
	}
}
