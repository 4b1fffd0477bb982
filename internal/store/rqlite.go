package store

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rqlite/gorqlite"
)

// attemptTimeout is short so that a frozen node costs one attempt, not the whole of patience.
const attemptTimeout = time.Second

// rqlite is a cluster reached over HTTP. gorqlite's own discovery and retries are
// off, because they resend a write whose outcome is unknown.
type rqlite struct {
	nodes     []node
	preferred atomic.Int64 // moves on when a node does not answer
	client    *http.Client
}

// node holds a connection for each [Level], since gorqlite fixes the level per connection.
type node [2]*gorqlite.Connection

// OpenRqlite prepares to use the cluster that the URLs belong to. It does not
// connect yet.
func OpenRqlite(name string, urls []string) (*Store, error) {
	if len(urls) == 0 {
		return nil, fmt.Errorf("cannot open the %s store: no rqlite URL", name)
	}
	e := &rqlite{client: &http.Client{
		Timeout:   attemptTimeout,
		Transport: verbatim{&http.Transport{MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute}},
	}}
	for i, address := range urls {
		var n node
		for level, word := range []string{Current: "linearizable", Local: "none"} {
			u, err := url.Parse(address)
			if err == nil {
				u.RawQuery = "disableClusterDiscovery=true&level=" + word
				n[level], err = gorqlite.OpenWithClient(u.String(), e.client)
			}
			if err != nil { // err would quote the URL, and so its password
				return nil, fmt.Errorf("cannot open the %s store: rqlite URL %d is not an http or https URL", name, i+1)
			}
		}
		e.nodes = append(e.nodes, n)
	}
	return start(name, e), nil
}

// verbatim stops the server from rewriting SQL, which makes replicas diverge.
type verbatim struct{ *http.Transport }

func (v verbatim) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL.RawQuery += "&noparse"
	return v.Transport.RoundTrip(r)
}

func (e *rqlite) remote() bool { return true }

func (e *rqlite) close() error {
	e.client.CloseIdleConnections()
	return nil
}

// node returns the node to try, and a function that reports it silent.
func (e *rqlite) node() (node, func(error) error) {
	turn := e.preferred.Load()
	return e.nodes[turn%int64(len(e.nodes))], func(cause error) error {
		e.preferred.CompareAndSwap(turn, turn+1)
		return fmt.Errorf("%w from rqlite: %s", errUnanswered, strings.Join(strings.Fields(cause.Error()), " "))
	}
}

func (e *rqlite) transact(ctx context.Context, statements []Statement) error {
	n, silent := e.node()
	sent := make([]gorqlite.ParameterizedStatement, len(statements))
	for i, s := range statements {
		sent[i] = parameterize(s)
	}
	results, err := n[Current].WriteParameterizedContext(ctx, sent)
	if err == nil {
		return nil
	}
	for i, result := range results {
		if result.Err != nil && fromSQLite(err) {
			return statementError{i, result.Err}
		}
	}
	return silent(err)
}

func (e *rqlite) query(ctx context.Context, level Level, s Statement) ([][]any, error) {
	for deadline := time.Now().Add(patience); ; time.Sleep(resendPause) {
		n, silent := e.node()
		result, err := n[level].QueryOneParameterizedContext(ctx, parameterize(s))
		switch {
		case err == nil:
			return rowsOf(&result)
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case fromSQLite(err):
			return nil, err
		}
		if err = silent(err); time.Now().After(deadline) {
			return nil, err
		}
	}
}

// fromSQLite tells a statement's own error from a failure to reach the database.
func fromSQLite(err error) bool {
	_, ok := errors.AsType[gorqlite.StatementErrors](err)
	return ok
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
