package replica

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/rig/rig/internal/store"
)

const (
	askWait  = 1500 * time.Millisecond
	maxReply = 1 << 20
)

// Cluster asks rqlite about its members, and removes them. gorqlite does neither.
type Cluster struct {
	rqlite store.Rqlite
	client *http.Client
}

// NewCluster returns a handle on a cluster.
func NewCluster(r store.Rqlite) *Cluster {
	return &Cluster{r, &http.Client{Timeout: askWait, Transport: &http.Transport{TLSClientConfig: r.TLS, DisableKeepAlives: true}}}
}

// Member is one node of a cluster.
type Member struct {
	ID        string `json:"id"`
	URL       string `json:"api_addr"`
	Voter     bool   `json:"voter"`
	Reachable bool   `json:"reachable"`
	Leader    bool   `json:"leader"`
}

// Members lists the nodes as the first to answer sees them, which may be out of date.
func (c *Cluster) Members(ctx context.Context) (members []Member, err error) {
	for _, base := range c.rqlite.URLs() {
		if members, err = c.membersAt(ctx, base); err == nil || ctx.Err() != nil {
			break
		}
	}
	return members, err
}

// Confirmed lists the nodes as the leader sees them, and returns the leader's URL.
func (c *Cluster) Confirmed(ctx context.Context) (members []Member, leader string, err error) {
	leaderOf := func(members []Member) string {
		if i := slices.IndexFunc(members, func(m Member) bool { return m.Leader }); i >= 0 {
			return members[i].URL
		}
		return ""
	}
	for _, base := range c.rqlite.URLs() {
		members, err = c.membersAt(ctx, base)
		if leader = leaderOf(members); leader != "" && leader != base {
			members, err = c.membersAt(ctx, leader)
		}
		if err == nil && leader != "" && leaderOf(members) == leader {
			return members, leader, nil
		}
	}
	return nil, "", errors.Join(errors.New("no node of rqlite knows a leader"), err)
}

func (c *Cluster) membersAt(ctx context.Context, base string) ([]Member, error) {
	text, err := c.ask(ctx, http.MethodGet, base, "/nodes?nonvoters&ver=2&timeout=700ms", nil)
	var reply struct{ Nodes []Member }
	if err == nil {
		err = json.Unmarshal(text, &reply)
	}
	return reply.Nodes, err
}

// Remove has the leader take a node out of the cluster.
func (c *Cluster) Remove(ctx context.Context, leader, id string) error {
	body, err := json.Marshal(struct {
		ID string `json:"id"`
	}{id})
	if err == nil {
		_, err = c.ask(ctx, http.MethodDelete, leader, "/remove", body)
	}
	return err
}

// Ready returns nil if the node at base has a leader, and has caught up with it.
func (c *Cluster) Ready(ctx context.Context, base string) error {
	_, err := c.ask(ctx, http.MethodGet, base, "/readyz?sync&timeout=1s", nil)
	return err
}

func (c *Cluster) ask(ctx context.Context, method, base, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(base, "/")+path, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("an rqlite URL is malformed") // err would show its password
	}
	if c.rqlite.Login != nil {
		request.SetBasicAuth(c.rqlite.Login())
	}
	response, err := c.client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("cannot ask rqlite at %s: %w", request.URL.Host, failure.Err)
	} else if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("rqlite at %s answered %s: %.200q", request.URL.Host, response.Status, text)
	}
	return text, err
}

// Tolerance returns how many voters there are, how many of them answer, and how many more
// may fail before there is no quorum. The last is negative if there is none already.
func Tolerance(members []Member) (voters, reachable, survives int) {
	for _, m := range members {
		if m.Voter {
			if voters++; m.Reachable {
				reachable++
			}
		}
	}
	return voters, reachable, reachable - (voters/2 + 1)
}
