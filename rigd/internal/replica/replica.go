// Package replica is the rqlited that Rig runs on each host of a fleet that it manages:
// how it is found, configured and asked about its cluster. When to do which is decided in fleet.
package replica

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/textfile"
	"github.com/rig/rig/rigd/internal/mesh"
)

// How far above the gossip port the node's own ports are.
const (
	httpPort = 2
	raftPort = 3
)

// The free bytes of its disk below which a node is killed, and above which it is started again.
const (
	StopsBelow  = 32 << 20
	StartsAbove = 2 * StopsBelow
)

const versionWait = 10 * time.Second

// Settings are what a host remembers of its node.
type Settings struct {
	Program   string `json:"program"`
	Listen    string `json:"listen"` // the host's gossip address, as is the next
	Advertise string `json:"advertise"`
	Voter     bool   `json:"voter"`
	// Join holds other hosts' gossip addresses while the node has yet to join them. Afterwards it
	// must be empty, since a node that is told to join exits if none of them answers.
	Join   []string `json:"join,omitempty"`
	Rounds int      `json:"rounds"` // of joining; each restarts the node
}

// Find returns the path of an rqlited that Rig can manage.
func Find(ctx context.Context) (string, error) {
	path, err := exec.LookPath(cmp.Or(os.Getenv("RQLITED"), "rqlited"))
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return "", fault.Conflict.Errorf("rqlited is not on the PATH of rigd, and RQLITED does not name it; install %s", store.RqliteRelease)
	}
	ctx, cancel := context.WithTimeout(ctx, versionWait)
	defer cancel()
	ask := exec.CommandContext(ctx, path, "-version")
	ask.Env, ask.WaitDelay = []string{}, time.Second
	out, _ := ask.CombinedOutput() // what it printed decides
	words := strings.Fields(strings.ToValidUTF8(string(out), "?"))
	if len(words) < 2 || words[0] != "rqlited" {
		return "", fault.Conflict.Errorf("%s does not say its version as rqlited does; install %s", path, store.RqliteRelease)
	}
	if store.RqliteAge(words[1]) != 0 {
		return "", fault.Conflict.Errorf("%s is version %.20s, and Rig manages 8.43 or a later 8; install %s", path, words[1], store.RqliteRelease)
	}
	return path, nil
}

// URL returns that of the node on the host with this gossip address.
func URL(gossip string) string { return "https://" + mesh.Beside(gossip, httpPort) }

// Node is a host's own node.
type Node struct {
	ID  string
	Dir string
}

// The files in a node's directory.
const (
	certificateFile = "certificate.pem"
	authoritiesFile = "authorities.pem"
	usersFile       = "users.json"
)

// Prepare writes the node's files, where they have changed. The node notices
// a new certificate by itself, and reads the others only when it starts.
func (n Node) Prepare(ring mesh.Ring, keys *mesh.Keys) error {
	type user struct {
		Username string   `json:"username"`
		Password string   `json:"password"`
		Perms    []string `json:"perms"`
	}
	var users []user
	var authorities []byte
	for _, s := range ring.Knows {
		name, password := s.Login()
		users, authorities = append(users, user{name, password, []string{"all"}}), append(authorities, s.AuthorityPEM()...)
	}
	logins, marshalErr := json.Marshal(users)
	certificate, err := keys.OwnPEM()
	if err = errors.Join(err, marshalErr, os.MkdirAll(n.Dir, 0o700)); err != nil {
		return err
	}
	for name, text := range map[string][]byte{certificateFile: certificate, authoritiesFile: authorities, usersFile: logins} {
		if old, _ := os.ReadFile(filepath.Join(n.Dir, name)); !bytes.Equal(old, text) { // one that cannot be read is written
			err = errors.Join(err, textfile.Replace(filepath.Join(n.Dir, name), text))
		}
	}
	return err
}

// DropScratch frees what a node that is not running would discard at its start: its WAL, all of which is in its
// Raft log, and the copies that it was making. The directory of an unfinished snapshot stays, to mark it as that.
func (n Node) DropScratch() (err error) {
	data := os.DirFS(filepath.Join(n.Dir, "data"))
	for _, pattern := range []string{"db.sqlite-wal", "rqlite-backup-*", "rqlite-restore-*", "rqlite-wal-snapshot-*", "rsnapshots/*.tmp/*"} {
		names, _ := fs.Glob(data, pattern) // it fails only on a bad pattern
		for _, name := range names {
			err = errors.Join(err, os.Remove(filepath.Join(n.Dir, "data", name)))
		}
	}
	return err
}

// Spec returns the entity that runs the node, and a revision that changes only when it has to restart.
func (n Node) Spec(s Settings, ring mesh.Ring) (spec *configs.Entity, revision string) {
	command := configs.Command{
		s.Program, "-node-id", n.ID, "-auth", usersFile,
		"-http-addr", mesh.Beside(s.Listen, httpPort), "-http-adv-addr", mesh.Beside(s.Advertise, httpPort),
		"-raft-addr", mesh.Beside(s.Listen, raftPort), "-raft-adv-addr", mesh.Beside(s.Advertise, raftPort),
		"-node-verify-server-name", mesh.ServerName,
		// Its WAL is emptied only by a snapshot, and grows by tens of megabytes a second while it catches up.
		"-raft-snap-int", "1s",
		// An election loses a round to each of up to five pooled connections that a peer's restart has left dead. At the
		// default of 1s that can outlast a lease. A leader already steps down after 500ms without a quorum, so this asks no more of a network.
		"-raft-timeout", "500ms", "-raft-election-timeout", "500ms",
	}
	for _, side := range []string{"-http", "-node"} {
		command = append(command, side+"-cert", certificateFile, side+"-key", certificateFile, side+"-ca-cert", authoritiesFile, side+"-verify-client")
	}
	if !s.Voter {
		command = append(command, "-raft-non-voter")
	}
	if len(s.Join) > 0 {
		var peers []string
		for _, address := range s.Join {
			peers = append(peers, mesh.Beside(address, raftPort))
		}
		user, _ := ring.Uses.Login()
		command = append(command, "-join", strings.Join(peers, ","), "-join-as", user, "-join-interval", "500ms", "-join-attempts", "60")
	}
	spec = new(configs.DefaultEntity())
	spec.Name, spec.Process = ident.Replica, configs.Process{Command: append(command, "data"), Dir: configs.Path(n.Dir)}
	spec.StopGrace, spec.Logs.MaxBytes = configs.Duration(30*time.Second), 32<<20
	spec.Restart.MaxCooldown = configs.Duration(10 * time.Second) // the fleet needs it back more than the host needs a rest
	return spec, fmt.Sprint(s.Rounds, ring.Marks().Knows)
}
