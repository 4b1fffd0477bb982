package survey

import (
	"slices"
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

func TestOneProblemIsOneSymptomAndAnotherHostsStoreHidesNothing(t *testing.T) {
	for given, want := range map[string]string{
		"no_quorum:b capability_down:a capability_down:b": "capability_down:a: capability_down:b:? no_quorum:b:",
		"no_quorum:b no_quorum:a":                         "no_quorum::",
		"wedged:a:mover wedged:b:mover wedged:a:pinned":   "wedged::mover wedged:a:pinned",
	} {
		var symptoms []client.Symptom
		for text := range strings.FieldsSeq(given) {
			parts := strings.Split(text+":", ":")
			symptoms = append(symptoms, client.Symptom{Kind: parts[0], Host: parts[1], Entity: parts[2]})
		}
		var found []string
		for _, s := range distinct(blame(symptoms), "a", func(entity string) bool { return entity == "mover" }) {
			found = append(found, s.Kind+":"+s.Host+":"+s.Entity+strings.Repeat("?", min(1, len(s.Cause))))
		}
		if slices.Sort(found); strings.Join(found, " ") != want {
			t.Errorf("%s gives %v", given, found)
		}
	}
}
