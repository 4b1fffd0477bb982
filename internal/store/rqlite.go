package store

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rqlite/gorqlite"
)

// Rqlite says how to reach a cluster. Its functions are called for each request,
// so the nodes and the login may change while the store is open.
type Rqlite struct {
	URLs  func() []string                // the first is tried first
	Login func() (user, password string) // nil: none, or the one in each URL
	TLS   *tls.Config                    // nil: trust the system's authorities
}

// rqlite is a cluster reached over HTTP. gorqlite's own discovery and retries are
// off, because they resend a write whose outcome is unknown.
type rqlite struct {
	urls      func() []string
	preferred atomic.Int64 // moves on when a node does not answer
	client    *http.Client

	mu    sync.Mutex
	nodes map[string]*node
}

// node holds a connection for each [Level], since gorqlite fixes the level per connection.
type node struct {
	host   string
	levels [2]*gorqlite.Connection
}

// OpenRqlite prepares to use a cluster. It does not connect yet.
func OpenRqlite(name string, r Rqlite) (*Store, error) {
	e := &rqlite{urls: r.URLs, nodes: map[string]*node{}, client: &http.Client{Transport: newTransport(r)}}
	if len(r.URLs()) == 0 {
		return nil, fmt.Errorf("cannot open the %s store: no rqlite URL", name)
	}
	for _, address := range r.URLs() {
		if _, err := e.node(address); err != nil {
			return nil, fmt.Errorf("cannot open the %s store: %w", name, err)
		}
	}
	return start(name, e), nil
}

func (e *rqlite) node(address string) (*node, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if n := e.nodes[address]; n != nil {
		return n, nil
	}
	n := &node{}
	for level, word := range []string{Current: "linearizable", Local: "none"} {
		u, err := url.Parse(address)
		if err == nil {
			n.host, u.RawQuery = u.Host, "disableClusterDiscovery=true&level="+word
			n.levels[level], err = gorqlite.OpenWithClient(u.String(), e.client)
		}
		if err != nil { // err would quote the URL, and so its password
			return nil, errors.New("an rqlite URL is not an http or https URL")
		}
	}
	e.nodes[address] = n
	return n, nil
}

func (e *rqlite) remote() bool { return true }

func (e *rqlite) close() error {
	e.client.CloseIdleConnections()
	return nil
}

// fairChance is how long a node must have been silent to be passed over. It is less than any caller's whole time.
const fairChance = 100 * time.Millisecond

var diskTrouble = regexp.MustCompile(`disk is full|disk I/O error`)

// call makes one attempt, on the preferred node. Any error but a statement's own is a [silence].
func (e *rqlite) call(ctx context.Context, level Level, send func(context.Context, *gorqlite.Connection) error) error {
	turn, urls := e.preferred.Load(), e.urls()
	n, err := e.node(urls[turn%int64(len(urls))])
	if err != nil {
		return err
	}
	ctx, failure := watchExchange(ctx)
	began := time.Now()
	err = send(ctx, n.levels[level])
	if _, own := errors.AsType[gorqlite.StatementErrors](err); own && diskTrouble.MatchString(err.Error()) {
		// Raft has taken the write by now, so only this node is known not to have it.
		failure.failure = &silence{cause: "cannot use its disk; free some space there, and restart it"}
	} else if err == nil || own {
		return err
	}
	// A node that was hardly given time is not at fault. Otherwise callers that are out of time would lead back to a dead one.
	if ctx.Err() == nil || errors.Is(ctx.Err(), context.DeadlineExceeded) && time.Since(began) > fairChance {
		e.preferred.CompareAndSwap(turn, turn+1)
	}
	return failure.silence(n.host, err)
}

func (e *rqlite) transact(ctx context.Context, statements []Statement) error {
	sent := make([]gorqlite.ParameterizedStatement, len(statements))
	for i, s := range statements {
		sent[i] = parameterize(s)
	}
	var results []gorqlite.WriteResult
	err := e.call(ctx, Current, func(ctx context.Context, conn *gorqlite.Connection) (err error) {
		results, err = conn.WriteParameterizedContext(ctx, sent)
		return err
	})
	for i, result := range results {
		if result.Err != nil && !errors.Is(err, errUnanswered) {
			return statementError{i, result.Err}
		}
	}
	return err
}

func (e *rqlite) query(ctx context.Context, level Level, s Statement) ([][]any, error) {
	deadline, timeout := time.Now().Add(patienceOf(ctx)), attemptTimeout
	for ; ; time.Sleep(resendPause) {
		var result gorqlite.QueryResult
		attempt, cancel := context.WithTimeout(ctx, min(timeout, time.Until(deadline)))
		err := e.call(attempt, level, func(ctx context.Context, conn *gorqlite.Connection) (err error) {
			result, err = conn.QueryOneParameterizedContext(ctx, parameterize(s))
			return err
		})
		if attempt.Err() != nil {
			timeout *= 2 // it may be the query that is slow, and not the node
		}
		switch cancel(); {
		case err == nil:
			return rowsOf(&result)
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case !errors.Is(err, errUnanswered) || time.Until(deadline) < 2*resendPause:
			return nil, err
		}
	}
}

func rowsOf(result *gorqlite.QueryResult) (rows [][]any, err error) {
	for result.Next() {
		row, err := result.Slice()
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// parameterize binds all text behind a one-character prefix, which SQL removes
// again: the server turns a bare string shaped like x'ff' into a BLOB.
func parameterize(s Statement) gorqlite.ParameterizedStatement {
	var query strings.Builder
	args := make([]any, 0, len(s.args))
	quoted := false
	for _, r := range s.text {
		quoted = quoted != (r == '\'')
		if r != '?' || quoted || len(args) == len(s.args) {
			query.WriteRune(r)
		} else if text, ok := s.args[len(args)].(string); ok {
			query.WriteString("substr(?, 2)")
			args = append(args, "t"+text)
		} else {
			query.WriteRune(r)
			args = append(args, s.args[len(args)])
		}
	}
	return gorqlite.ParameterizedStatement{Query: query.String(), Arguments: args}
}
