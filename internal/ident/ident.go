// Package ident makes ids and checks the names and text that users supply.
package ident

import (
	"fmt"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"github.com/oklog/ulid/v2"

	"github.com/rig/rig/internal/fault"
)

// Owner is the name of the person who holds a host's own owner token.
const Owner = "owner"

// Replica is the name under which a host supervises its own rqlited. No user's name can collide with it.
const Replica = "_rqlite"

// Space leads the name of a shared space, wherever one stands in for an entity.
const Space = "space:"

const maxName = 63

// making is held because ulid reads the clock before it takes its own lock. A caller that is late with
// an older millisecond would make it forget where it was in this one.
var making sync.Mutex

// New returns an id that sorts after those that this process made before it, unless the clock is set back.
func New() string {
	making.Lock()
	defer making.Unlock()
	return ulid.Make().String()
}

// CheckName refuses what is not the name of an entity, a person, a host, a topic or a capability: [a-z0-9][a-z0-9._-]{0,62}.
func CheckName(name string) error {
	ok := name != "" && len(name) <= maxName
	for i, r := range name {
		ok = ok && (r >= 'a' && r <= 'z' || r >= '0' && r <= '9' || i > 0 && strings.ContainsRune("._-", r))
	}
	if !ok {
		return fault.Invalid.Errorf("%.80q is not a valid name; use 1 to %d lower-case letters, digits, "+
			`".", "_" or "-", starting with a letter or digit`, name, maxName)
	}
	return nil
}

// CheckText refuses text that is longer than limit bytes, or that a store
// could not hand back unchanged.
func CheckText(field, text string, limit int) error {
	switch {
	case len(text) > limit:
		return fault.TooLarge.Errorf("%s is %d bytes; the limit is %d", field, len(text), limit)
	case !utf8.ValidString(text):
		return fault.Invalid.Errorf("%s is not valid UTF-8; encode binary data, for example as base64", field)
	case strings.IndexByte(text, 0) >= 0:
		return fault.Invalid.Errorf("%s holds a NUL character; encode binary data, for example as base64", field)
	}
	return nil
}

// SelfCheck returns the name under which a host exercises its own memory,
// inbox, topic and canary. No user's name can collide with it.
func SelfCheck(host string) string { return "@" + host }

// IsSelfCheck reports whether name came from [SelfCheck].
func IsSelfCheck(name string) bool { return strings.HasPrefix(name, "@") }

// Suggest returns `; did you mean "x"?` for the candidate nearest to a mistyped
// word, or "" when none is near.
func Suggest(typed string, candidates []string) string {
	if len(typed) > 2*maxName {
		return ""
	}
	best, least := "", len(typed)/3+2
	for _, c := range candidates {
		d := levenshtein.ComputeDistance(strings.ToLower(typed), c)
		if d < len(typed) && !IsSelfCheck(c) && (d < least || d == least && c < best) {
			best, least = c, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}
