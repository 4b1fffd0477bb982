// Package mesh is how the daemons of a fleet talk to each other: encrypted gossip, which
// gives liveness, clock skew and hints, and calls over mutual TLS.
//
// Both rest on the fleet's secret. Every host derives the same certificate authority
// from it and issues its own certificates, so there is nothing else to hand out or renew.
// Nothing here decides anything: whatever must be right is in the shared store.
package mesh

import (
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rig/rig/internal/textfile"
)

const (
	minSecretLength = 32
	maxSecretBytes  = 64 << 10
)

// Secret is the digest of a fleet's secret, which is all that a host keeps of it.
type Secret string

// NewSecret returns a random secret.
func NewSecret() Secret { return secretOf(rand.Text() + rand.Text()) }

func secretOf(text string) Secret {
	sum := sha256.Sum256([]byte(text))
	return Secret(hex.EncodeToString(sum[:]))
}

// ReadSecret reads a file of any text. How an editor ends its lines makes no difference.
func ReadSecret(path string) (Secret, error) {
	raw, err := textfile.Read(path, maxSecretBytes)
	if err != nil {
		return "", fmt.Errorf("fleet.secret_file: %w", err)
	}
	text := strings.Join(strings.Fields(string(raw)), " ")
	if n := utf8.RuneCountInString(text); n < minSecretLength {
		return "", fmt.Errorf(`fleet.secret_file: %s holds %d characters, and needs %d or more; "openssl rand -hex 32" makes a good one`,
			path, n, minSecretLength)
	}
	return secretOf(text), nil
}

func (s Secret) derive(purpose string) []byte {
	key, _ := hkdf.Key(sha256.New, []byte(s), nil, "rig "+purpose, sha256.Size) // fails only for a length far beyond this
	return key
}

// Mark identifies the secret without giving it away. It is empty for no secret.
func (s Secret) Mark() string {
	if s == "" {
		return ""
	}
	return hex.EncodeToString(s.derive("mark")[:8])
}

// Login returns the user and password for an rqlited that Rig manages.
func (s Secret) Login() (user, password string) {
	return "rig-" + s.Mark(), hex.EncodeToString(s.derive("rqlite password"))
}

// Ring is the secrets that a host holds. There are several only during a rotation,
// in which every host first learns the new one, then uses it, and then drops the old.
type Ring struct {
	Uses  Secret   `json:"uses,omitempty"`  // for what it sends
	Knows []Secret `json:"knows,omitempty"` // for what it receives
	Wants Secret   `json:"wants,omitempty"` // in the end
}

// RingOf returns the ring that holds one secret.
func RingOf(s Secret) Ring { return Ring{s, []Secret{s}, s} }

// Marks is what a host tells the others of its ring.
type Marks struct {
	Uses  string   `json:"uses,omitempty"`
	Knows []string `json:"knows,omitempty"`
}

// Marks returns the ring's marks.
func (r Ring) Marks() Marks {
	m := Marks{Uses: r.Uses.Mark()}
	for _, s := range r.Knows {
		m.Knows = append(m.Knows, s.Mark())
	}
	return m
}

// Understands reports whether two hosts can each read what the other sends.
func (m Marks) Understands(other Marks) bool {
	return slices.Contains(m.Knows, other.Uses) && slices.Contains(other.Knows, m.Uses)
}

// Settled reports whether no rotation is under way.
func (r Ring) Settled() bool { return r.Uses == r.Wants && len(r.Knows) <= 1 }

// Next returns the ring after its next step toward the wanted secret, if every host
// of the fleet is ready for that step, and otherwise the ring as it is.
func (r Ring) Next(hosts []Marks) Ring {
	wanted := r.Wants.Mark()
	switch {
	case r.Settled():
	case !slices.Contains(r.Knows, r.Wants):
		r.Knows = append(slices.Clone(r.Knows), r.Wants)
	case r.Uses != r.Wants:
		if !slices.ContainsFunc(hosts, func(m Marks) bool { return !slices.Contains(m.Knows, wanted) }) {
			r.Uses = r.Wants
		}
	case !slices.ContainsFunc(hosts, func(m Marks) bool { return m.Uses != wanted }):
		r.Knows = []Secret{r.Wants}
	}
	return r
}
