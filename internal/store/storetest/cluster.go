package storetest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

const electionWait = time.Minute

// Rqlited returns the path of the rqlite server. Without one it skips the test,
// or fails it when RIG_TEST_FLEET is "require".
func Rqlited(t testing.TB) string {
	t.Helper()
	mode := os.Getenv("RIG_TEST_FLEET")
	path, err := exec.LookPath(cmp.Or(os.Getenv("RQLITED"), "rqlited"))
	switch {
	case mode == "skip":
		t.Skip("RIG_TEST_FLEET is skip")
	case err != nil && mode == "require":
		t.Fatal("rqlited is not on PATH, and RQLITED does not name it")
	case err != nil:
		t.Skip("rqlited is not on PATH, and RQLITED does not name it")
	}
	return path
}

// Loopback returns a random address in 127.0.0.0/8. A server that has an address
// to itself can use fixed ports, with no race to find free ones.
func Loopback() string {
	return fmt.Sprintf("127.%d.%d.%d", 1+rand.IntN(250), rand.IntN(256), 1+rand.IntN(250))
}

// Cluster is a set of real rqlited processes.
type Cluster struct {
	Nodes []*Node
	dir   string
}

// Node is one rqlited.
type Node struct {
	URL     string
	command []string
	log     string
	process *exec.Cmd
}

// StartCluster starts size voters and waits until they have a leader.
func StartCluster(binary string, size int) (*Cluster, error) {
	dir, err := os.MkdirTemp("", "rqlite-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{dir: dir}
	var addresses, peers []string
	for i := range size {
		addresses = append(addresses, Loopback())
		peers = append(peers, addresses[i]+":24002")
	}
	for i, address := range addresses {
		data := filepath.Join(dir, strconv.Itoa(i))
		n := &Node{URL: "http://" + address + ":24001", log: data + ".log", command: []string{
			binary, "-node-id", strconv.Itoa(i), "-http-addr", address + ":24001", "-raft-addr", peers[i],
			"-bootstrap-expect", strconv.Itoa(size), "-join", strings.Join(peers, ","), data,
		}}
		c.Nodes = append(c.Nodes, n)
		err = errors.Join(err, n.Start())
	}
	if err == nil {
		_, err = c.Find("Leader")
	}
	if err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

// Stop ends every node and removes its data.
func (c *Cluster) Stop() {
	for _, n := range c.Nodes {
		n.Kill()
	}
	_ = os.RemoveAll(c.dir)
}

// Leader returns the node that leads.
func (c *Cluster) Leader(t testing.TB) *Node { return c.must(t, "Leader") }

// Follower returns a node that follows a leader.
func (c *Cluster) Follower(t testing.TB) *Node { return c.must(t, "Follower") }

func (c *Cluster) must(t testing.TB, role string) *Node {
	t.Helper()
	n, err := c.Find(role)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

// Find waits for a node that is a "Leader" or a "Follower".
func (c *Cluster) Find(role string) (*Node, error) {
	for deadline := time.Now().Add(electionWait); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		for _, n := range c.Nodes {
			if n.role() == role {
				return n, nil
			}
		}
	}
	log, _ := os.ReadFile(c.Nodes[0].log)
	return nil, fmt.Errorf("no rqlite node became %s within %s; the first one logged:\n%s", role, electionWait, log)
}

// role returns the node's Raft state, or "" while it knows no leader.
func (n *Node) role() string {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, n.URL+"/status", nil)
	if err != nil {
		return ""
	}
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Do(request)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	var status struct {
		Store struct {
			Leader struct{ Addr string }
			Raft   struct{ State string }
		}
	}
	if json.NewDecoder(response.Body).Decode(&status) != nil || status.Store.Leader.Addr == "" {
		return ""
	}
	return status.Store.Raft.State
}

// Start runs the node, on the data that it had before.
func (n *Node) Start() error {
	log, err := os.OpenFile(n.log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	n.process = exec.Command(n.command[0], n.command[1:]...)
	n.process.Stdout, n.process.Stderr = log, log
	n.process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return n.process.Start()
}

// Await waits until the node knows a leader.
func (n *Node) Await(t testing.TB) {
	t.Helper()
	for deadline := time.Now().Add(electionWait); n.role() == ""; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the rqlite node at %s found no leader within %s", n.URL, electionWait)
		}
	}
}

// Signal sends the node a signal, for example to freeze it.
func (n *Node) Signal(s syscall.Signal) error { return n.process.Process.Signal(s) }

// Kill ends the node at once.
func (n *Node) Kill() {
	if n.process != nil && n.process.Process != nil {
		_ = n.process.Process.Kill()
		_ = n.process.Wait()
	}
	n.process = nil
}
