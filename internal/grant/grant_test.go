package grant

import (
	"strings"
	"testing"
)

func TestWhoMayDoWhat(t *testing.T) {
	boss, err := Parse("control:worker-*")
	if err != nil {
		t.Fatal(err)
	}
	holders := []Holder{
		{Name: "own", Role: Owner, Grants: Owner.Grants()},
		{Name: "op", Role: Operator, Grants: Operator.Grants()},
		{Name: "watch", Role: Watcher, Grants: Watcher.Grants()},
		{Name: "scout", Role: Entity, Grants: Default()},
		{Name: "boss", Role: Entity, Grants: boss},
	}
	for _, c := range []struct {
		verb         Verb
		target, want string
	}{
		{Status, "scout", "own op watch"},
		{Events, Everything, "own op"},
		{MemoryRead, "scout", "own op scout"},
		{MemoryRead, "boss", "own op"},
		{MemoryPrivate, "scout", "own scout"},
		{Mail, "boss", "own op scout"},
		{Control, "worker-1", "own op boss"},
		{Control, "scout", "own op"},
		{Control, Everything, "own op"},
		{Tokens, Everything, "own"},
		{Inbox, "@alpha", ""},
	} {
		var allowed []string
		for _, h := range holders {
			if err := h.Require(c.verb, c.target); err == nil {
				allowed = append(allowed, h.Name)
			} else if !strings.Contains(err.Error(), Grant{c.verb, c.target}.String()) {
				t.Errorf("%v does not name the grant", err)
			}
		}
		if got := strings.Join(allowed, " "); got != c.want {
			t.Errorf("%s:%s is allowed to %q, want %q", c.verb, c.target, got, c.want)
		}
	}
}
