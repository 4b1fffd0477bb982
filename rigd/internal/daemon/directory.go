package daemon

import (
	"os"
	"slices"
	"sync"
	"time"

	"github.com/rig/rig/entities"
	"github.com/rig/rig/rigd/internal/roster"
)

const (
	secretsFresh = time.Second
	maxSecrets   = 1024 // of one entity; the oldest are dropped
)

// directory is the roster with the secrets that entities' specs declare on this host. It keeps
// those that a file held before, since a run that is older than the change has them.
type directory struct {
	*roster.Roster
	mu    sync.Mutex
	known map[string]knownSecrets
}

type knownSecrets struct {
	values []string
	read   time.Time
}

// Secrets implements [loom.Directory].
func (s *directory) Secrets(entity string) []string {
	s.mu.Lock()
	k := s.known[entity]
	s.mu.Unlock()
	if time.Since(k.read) < secretsFresh {
		return k.values
	}
	spec, err := s.Spec(entity)
	if err != nil {
		return nil
	}
	values := entities.Secrets(spec.Process, os.Environ()) // without the lock, since a file may be slow
	s.mu.Lock()
	defer s.mu.Unlock()
	former := slices.DeleteFunc(slices.Clone(s.known[entity].values), func(v string) bool { return slices.Contains(values, v) })
	values = append(values, former[:min(len(former), maxSecrets)]...)
	s.known[entity] = knownSecrets{values, time.Now()}
	return values
}

// noteSecrets reads every entity's secrets, so that they are known before a file is changed.
func (s *directory) noteSecrets() {
	for _, spec := range s.Entities() {
		if len(spec.Process.Secrets)+len(spec.Process.EnvFiles) > 0 {
			s.Secrets(spec.Name)
		}
	}
}
