package survey

import (
	"strings"
	"testing"

	"github.com/rig/rig/rigd/client"
)

// Each row is "HOST ENTITY/NAME STATE NEEDS...", and what is wanted is the cause of each, with "!" if it is alerted on itself.
func TestEachCapabilityThatIsDownNamesItsRootCause(t *testing.T) {
	for name, c := range map[string]struct{ rows, want string }{
		"a chain":                 {"h a/x stale b/x, h b/x stale c/x, h c/x failing", "c/x c/x !"},
		"a sound link":            {"h a/x stale b/x, h b/x proven c/x, h c/x failing", "! - !"},
		"an idle need":            {"h a/x stale b/x, h b/x idle", "! -"},
		"a paused need":           {"h a/x stale b/x, h b/x stale c/x, h c/x paused", "b/x c/x! -"},
		"one down and one paused": {"h a/x stale b/x c/x, h b/x paused, h c/x stale", "c/x - !"},
		"a cycle":                 {"h a/x stale b/x, h b/x stale a/x", "b/x !"},
		"a need that is not":      {"h a/x stale b/x", "!"},
		"another host's own":      {"g /agora stale, h a/x stale /agora", "! !"},
		"one sound copy":          {"h a/x stale b/x, f b/x stale, g b/x proven", "! ! -"},
		"the copy beside it":      {"h a/x stale b/x, g b/x proven, h b/x stale", "b/x - !"},
	} {
		var rows []client.Capability
		for text := range strings.SplitSeq(c.rows, ", ") {
			words := strings.Fields(text)
			entity, capability, _ := strings.Cut(words[1], "/")
			rows = append(rows, client.Capability{
				Host: words[0], Entity: entity, Name: capability, State: words[2], Needs: words[3:], Up: words[2] == "proven", Due: words[2] != "idle" && words[2] != "paused",
			})
		}
		var causes []string
		for _, row := range Merge(rows) {
			if !down(row) {
				row.Cause += "-"
			} else if !row.Blocked {
				row.Cause += "!"
			}
			causes = append(causes, row.Cause)
		}
		if is := strings.Join(causes, " "); is != c.want {
			t.Errorf("with %s the causes are %q, want %q", name, is, c.want)
		}
	}
}
