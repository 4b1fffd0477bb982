//go:build linux

package fileplan

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/rig/rig/internal/fault"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func wantError(t *testing.T, err error, kind fault.Kind, words ...string) {
	t.Helper()
	if fault.KindOf(err) != kind {
		t.Fatalf("got %q (%v), want %q", fault.KindOf(err), err, kind)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q is missing from: %v", word, err)
		}
	}
}

// newPlan makes a root with these files. Each write's After is given as its content.
func newPlan(t *testing.T, files map[string]string, steps ...Step) Plan {
	t.Helper()
	p := Plan{ID: "p1", Root: t.TempDir(), Steps: steps, Contents: map[string][]byte{}}
	for name, content := range files {
		must(t, os.MkdirAll(filepath.Dir(p.at(name)), 0o755), p.put(name, content))
	}
	for i, s := range steps {
		if s.Op == Write {
			steps[i].After = Hash([]byte(s.After))
			p.Contents[steps[i].After] = []byte(s.After)
		}
	}
	return p
}

func (p Plan) at(name string) string { return filepath.Join(p.Root, name) }

func (p Plan) put(name, content string) error {
	return os.WriteFile(p.at(name), []byte(content), 0o600)
}

func pin(t *testing.T, p *Plan) (preview string) {
	t.Helper()
	steps, preview, err := DryRun(*p)
	must(t, err)
	p.Steps = steps
	return preview
}

func wantTree(t *testing.T, root string, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case name == plansDir && want[name] != "":
			got[name] = "dir"
			return fs.SkipDir
		case entry.IsDir():
			got[name] = "dir"
			return nil
		case !entry.Type().IsRegular():
			got[name] = "special"
			return nil
		}
		info, err := entry.Info()
		must(t, err)
		content, err := os.ReadFile(filepath.Join(root, name))
		got[name] = fmt.Sprintf("%o %s", info.Mode().Perm(), content)
		return err
	}))
	if d := cmp.Diff(want, got); d != "" {
		t.Fatalf("the tree (-want +got):\n%s", d)
	}
}

func TestCheckRefusesBadSteps(t *testing.T) {
	for want, step := range map[string]Step{
		"unknown":         {Op: "chmod", Path: "a"},
		`"../a" is not`:   {Op: Delete, Path: "../a"},
		`"/a" is not`:     {Op: Delete, Path: "/a"},
		`"a//b" is not`:   {Op: Delete, Path: "a//b"},
		"journals":        {Op: Move, Path: "a", To: ".RIG-plans/x"},
		"destination":     {Op: Move, Path: "a"},
		"itself":          {Op: Move, Path: "a", To: "a"},
		"two plans":       {Op: Move, Path: "a", To: "a/b"},
		"over 255":        {Op: Delete, Path: strings.Repeat("n", 256)},
		`"after" must`:    {Op: Write, Path: "a"},
		`"before" must`:   {Op: Delete, Path: "a", Before: "abc"},
		"only a move":     {Op: Delete, Path: "a", To: "b"},
		"expect an absen": {Op: Delete, Path: "a", Before: Absent},
	} {
		wantError(t, Check([]Step{step}), fault.Invalid, want)
	}
	steps := slices.Repeat([]Step{{Op: Delete, Path: "a"}}, maxSteps+1)
	wantError(t, Check(steps), fault.Invalid, "1001 steps")
	must(t, Check(steps[1:]))
}

func TestApplyRefusesAnIncompletePlan(t *testing.T) {
	p := newPlan(t, nil, Step{Op: Write, Path: "a", After: "x"})
	wantError(t, Apply(p), fault.Invalid, "dry run")
	pin(t, &p)
	p.Contents[p.Steps[0].After] = []byte("y")
	wantError(t, Apply(p), fault.Invalid, "no content")
	wantError(t, Discard(Plan{ID: "..", Root: "here"}), fault.Invalid, "ID", "absolute")
	wantTree(t, p.Root, map[string]string{})
}

func TestDryRunReportsEveryProblem(t *testing.T) {
	p := newPlan(t, map[string]string{"a": "1", "b": "2", "c": "3", "d/f": "4"},
		Step{Op: Delete, Path: "missing"}, Step{Op: Delete, Path: "a", Before: Hash(nil)},
		Step{Op: Move, Path: "b", To: "c"}, Step{Op: Delete, Path: "link"}, Step{Op: Write, Path: "via/x"},
		Step{Op: Write, Path: "fifo"}, Step{Op: Delete, Path: "d"}, Step{Op: Delete, Path: "a"})
	must(t, os.Symlink("a", p.at("link")), os.Symlink("d", p.at("via")), unix.Mkfifo(p.at("fifo"), 0o600))
	_, _, err := DryRun(p)
	wantError(t, err, fault.Conflict, `1: "missing" does not`, `2: "a": it has changed`, `3: "c" already`,
		`4: "link": it is a link`, `"via" is a symbolic link`, `6: "fifo"`, `7: "d"`, `8: "a" does not`)
	p.Steps = append(p.Steps, Step{Op: Delete, Path: "../x"})
	_, _, err = DryRun(p)
	wantError(t, err, fault.Invalid, "step 1:", "step 9:")
}

func TestPreviewIsCompleteAndCannotBeForged(t *testing.T) {
	p := newPlan(t, map[string]string{"a": "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n"},
		Step{Op: Move, Path: "a", To: "x/y/a"},
		Step{Op: Write, Path: "x/y/a", After: "one\n2\n3\n4\n5\n6\n7\n8\n9\n"},
		Step{Op: Write, Path: "b\n4. delete", After: "\r4. delete\x1b[2K"},
		Step{Op: Write, Path: "x/c", After: "\x00"}, Step{Op: Delete, Path: "x/c"})
	want := fmt.Sprintf("File plan p1 under %q", p.Root) + `
1. move "a" to "x/y/a" (21 bytes); create directory "x"; create directory "x/y"
2. write "x/y/a" (20 bytes, was 21)
    @@ -1,4 +1,4 @@
    -1
    +one
     2
     3
     4
    @@ -7,4 +7,3 @@
     7
     8
     9
    -10
3. write "b\n4. delete" (new, 14 bytes)
    @@ -0,0 +1,1 @@
    +\r4. delete\x1b[2K
    \ No newline at end of file
4. write "x/c" (new, 1 bytes); binary, so no diff
5. delete "x/c" (1 bytes)
Not shown in full: the new content of 1 of these files.
`
	if d := cmp.Diff(want, pin(t, &p)); d != "" {
		t.Error(d)
	}
}

func TestPreviewShortensDiffsAndKeepsSteps(t *testing.T) {
	steps := []Step{{Op: Write, Path: "big", After: strings.Repeat("a line of some length\n", 20000)}}
	for i := range maxSteps - 1 {
		steps = append(steps, Step{Op: Write, Path: fmt.Sprint("f", i), After: "small\n"})
	}
	p := newPlan(t, nil, steps...)
	preview := pin(t, &p)
	if len(preview) > maxPreview || strings.Count(preview, "+small\n") != maxSteps-1 || strings.Count(preview, shortened) != 1 {
		t.Errorf("the preview has %d bytes and ends %q", len(preview), preview[len(preview)-200:])
	}
	for i := range p.Steps {
		p.Steps[i].Path += strings.Repeat("n", 250)
	}
	_, _, err := DryRun(p)
	wantError(t, err, fault.Invalid, "split it")
}

func TestDiffTurnsOldIntoNew(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		var old, want []string
		for range r.IntN(60) + 2500*int(seed/299) { // the last is over maxDiffCells
			line := fmt.Sprintln(r.IntN(5))
			if r.IntN(10) > 0 {
				old = append(old, line)
			}
			if r.IntN(10) > 0 {
				want = append(want, line)
			}
		}
		var got []string
		next := 0
		for line := range strings.Lines(Diff(strings.Join(old, ""), strings.Join(want, ""))) {
			mark, text := line[len(indent)], line[len(indent)+1:]
			if from := 0; mark == '@' {
				_, err := fmt.Sscanf(text, "@ -%d", &from)
				must(t, err)
				got, next = append(got, old[next:max(from-1, 0)]...), max(from-1, 0)
				continue
			}
			if mark != '-' {
				got = append(got, text)
			}
			if mark != '+' {
				if next++; old[next-1] != text {
					t.Fatalf("seed %d: line %d is not %q", seed, next, text)
				}
			}
		}
		if got = append(got, old[next:]...); !slices.Equal(got, want) {
			t.Fatalf("seed %d: got %q, want %q", seed, got, want)
		}
	}
}
