package fleet

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/rig/rig/internal/textfile"
	"github.com/rig/rig/rigd/internal/mesh"
	"github.com/rig/rig/rigd/internal/replica"
)

// alone is the id of a host on the embedded store.
const alone = "alone"

// Member is what a host must know before it can reach its fleet's store.
type Member struct {
	ID      string            `json:"id"`                // new each time that it joins a fleet
	Fleet   string            `json:"fleet,omitempty"`   // empty until it is admitted
	Copying bool              `json:"copying,omitempty"` // the fleet may have part of its data
	Ring    mesh.Ring         `json:"ring,omitzero"`
	Replica *replica.Settings `json:"replica,omitempty"` // nil unless Rig manages rqlite
}

// Membership is a [Member], kept in a file that a host on the embedded store does not have.
type Membership struct {
	Path string

	mu     sync.Mutex
	member Member
}

// ReadMembership reads the file in a data directory, if there is one.
func ReadMembership(dataDir string) (*Membership, error) {
	m := &Membership{Path: filepath.Join(dataDir, "fleet.json"), member: Member{ID: alone}}
	text, err := os.ReadFile(m.Path)
	if err == nil {
		err = json.Unmarshal(text, &m.member)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read %s: %w; restore it, or delete it and join the fleet afresh", m.Path, err)
	}
	return m, nil
}

// Get returns a copy of the member.
func (m *Membership) Get() Member {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.member.clone()
}

func (m Member) clone() Member {
	if m.Replica != nil {
		m.Replica = new(*m.Replica)
	}
	return m
}

// Alone reports whether the host has begun to join no fleet.
func (m Member) Alone() bool { return m.ID == alone }

// Update changes the member once the change is on disk.
func (m *Membership) Update(change func(*Member)) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	next := m.member.clone()
	change(&next)
	before, _ := json.MarshalIndent(m.member, "", "  ") // plain data always marshals
	if text, _ := json.MarshalIndent(next, "", "  "); string(text) != string(before) {
		if err := textfile.Replace(m.Path, append(text, '\n')); err != nil {
			return fmt.Errorf("cannot write %s: %w", m.Path, err)
		}
	}
	m.member = next
	return nil
}

// Forget removes the file, so that the next rigd is in no fleet. This one must change the member no more.
func (m *Membership) Forget() error {
	if err := os.Remove(m.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// replicaDir returns where the member's rqlited keeps its files. A host that joins afresh never meets old ones.
func (m *Membership) replicaDir() string {
	return filepath.Join(filepath.Dir(m.Path), "rqlite-"+m.Get().ID)
}
