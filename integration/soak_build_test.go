package integration

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
)

// edit changes the source for one build, so that the product needs no switch for it.
type edit struct{ file, pattern, replacement string }

// compressed makes days of retention pass in a minute or so. Otherwise no disk could level off.
func compressed() (edits []edit) {
	for file, names := range map[string]string{
		"agora/prune.go": "handledAge|taskAge|recordAge", "agora/transcript.go": "transcriptAge", "loom/tombstone.go": "tombstoneAge", "entities/history.go": "historyAge",
		"internal/journal/journal.go": "MaxAge", "internal/ledger/ledger.go": "MaxAge", "internal/store/operation.go": "OperationLife", "rigd/internal/work/job.go": "jobAge",
	} {
		edits = append(edits, edit{file, `(?m)^((?:const |\t)(?:` + names + `) +=) .*`, "$1 90 * time.Second"})
	}
	return append(edits,
		edit{"rigd/internal/daemon/upkeep.go", `(upkeepEvery|pruneEvery|bridgeAllowance) +=.*`, "$1 = 10 * time.Second"},
		edit{"internal/store/transport.go", `IdleConnTimeout: time\.Minute`, "IdleConnTimeout: 5 * time.Second"}, // or a fault's connections pass for a leak
		edit{"rigd/internal/work/job.go", `now\.Add\(-time\.Hour\)`, "now.Add(-jobAge)"})
}

// sabotage shows that the soak can fail.
func sabotage(t *testing.T, what string) []edit {
	switch what {
	case "":
		return nil
	case "fencing": // a former owner's writes are taken
		return []edit{{"internal/store/counter.go", `if f\.Counter == "" \{`, "if true {"}}
	case "leases": // a run outlives its lease
		return []edit{
			{"entities/rig-keeper/keeper.go", `now < k\.until`, "true"},
			{"entities/rig-keeper/keeper.go", `min\(k\.until, now\+leaseLook\)`, "now + leaseLook"},
		}
	case "deduplication":
		return []edit{{"internal/store/operation.go", `keyed := op\.ID != ""`, "keyed, lookFirst := false, false"}}
	}
	t.Fatalf("cannot break %q; choose fencing, leases or deduplication", what)
	return nil
}

// buildForSoak writes the programs twice, under two versions.
func buildForSoak(t *testing.T, broken string) {
	replaced := map[string]string{}
	for _, e := range append(compressed(), sabotage(t, broken)...) {
		source := got(filepath.Abs("../" + e.file)).must(t)
		if replaced[source] == "" {
			replaced[source] = filepath.Join(t.TempDir(), "edited.go")
			check(t, os.WriteFile(replaced[source], got(os.ReadFile(source)).must(t), 0o644))
		}
		text, pattern := got(os.ReadFile(replaced[source])).must(t), regexp.MustCompile(e.pattern)
		if !pattern.Match(text) {
			t.Fatalf("%s no longer has %s", e.file, e.pattern)
		}
		check(t, os.WriteFile(replaced[source], pattern.ReplaceAll(text, []byte(e.replacement)), 0o644))
	}
	overlay := filepath.Join(t.TempDir(), "overlay.json")
	check(t, os.WriteFile(overlay, got(json.Marshal(struct{ Replace map[string]string }{replaced})).must(t), 0o644))
	for _, version := range []string{"soak", "soak-next"} {
		if out, err := exec.Command("go", "build", "-overlay", overlay, "-ldflags=-s -X github.com/rig/rig/internal/release.stamp="+version,
			"-o", binary(version)+"/", "../rigd", "../rigd/rig-agent", "../entities/rig-keeper").CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
}
