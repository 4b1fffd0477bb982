package vault

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/rig/rig/rigd/client"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, root, file, text string) {
	t.Helper()
	path := filepath.Join(root, file)
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func readText(t *testing.T, file, text string) []Note {
	t.Helper()
	root := t.TempDir()
	put(t, root, file, text)
	notes, err := Read(root, file)
	must(t, err)
	return notes
}

type example struct {
	name, file, text string
	want             []string // "LINE TEXT {TAGS}"
}

func examples() []example {
	const m = "MEMORY.md"
	long := strings.Repeat("x", maxHeading)
	return []example{
		{"empty", m, "# Memory\n\n-\n- [ ]\n", nil},
		{"trail", m, "# Suppliers\n## Acme\n- ships\n  - on Fridays\n* b\n\nZed\n---\none\ntwo", []string{
			"3 Suppliers > Acme: ships\n- on Fridays", "5 Suppliers > Acme: b", "9 Suppliers > Zed: one\ntwo"}},
		{"page name", "a/Acme.md", "1. ships\n\t- fast\n## Staff\nAnn\n# Other\nBob", []string{"1 Acme: ships\n- fast", "4 Acme > Staff: Ann", "6 Other: Bob"}},
		{"dated name", "2026-01-02 standup.md", "met", []string{"1 standup: met"}},
		{"lone heading", m, "# A\n## Never deploy on Friday\n## B\nc", []string{"2 A: Never deploy on Friday", "4 A > B: c"}},
		{"long heading", m, "# " + long + "y\nz", []string{"1 " + long + "y", "2 " + long + "…: z"}},
		{"lead", m, "A fact.\n**Likes:**\n- tea\n- jam\n\nafter", []string{"1 A fact.", "3 **Likes**: tea", "4 **Likes**: jam", "6 after"}},
		{"exhibits", m, "Run:\n```sh\n# a\n\n- b #c\n```\n> d\n\n|a|b|\n|-|-|\n\nnext", []string{"1 Run:\n\n```sh\n# a\n\n- b #c\n```\n\n> d\n\n|a|b|\n|-|-|", "12 next"}},
		{"lone code", m, "# A\n    b #c", []string{"2 A:\n    b #c"}},
		{"percent signs", m, "- write %% in printf\n- a fact\n- loop with %%i", []string{"1 write %% in printf", "2 a fact", "3 loop with %%i"}},
		{"comments", m, "<!-- a\n\n# b -->\nc %%d\ne%% f <!-- #g -->\n\n`<!-- h -->`\n~~~\n%% i %%\n~~~\n\n5%% <!-- j", []string{
			"4 c f", "7 `<!-- h -->`\n\n~~~\n%% i %%\n~~~", "12 5%% <!-- j"}},
		{"other markup", m, "<p>a</p>\n\n[b]: /c", []string{"1 <p>a</p>", "3 [b]: /c"}},
		{"tags", m, "#a b #é/x, #a #123 ` #c` /p#d [e](#f) \\#g", []string{"1 #a b #é/x, #a #123 ` #c` /p#d [e](#f) \\#g {a,é/x}"}},
		{"tag string", m, "---\ntags: a, b c\n---\nx #d", []string{"4 x #d {a,b,c,d}"}},
		{"tag list", m, "---\ntags:\n  - big cat\n  - #b\n  - '#c'\n---\nx", []string{"7 x {big cat,c,b}"}},
		{"prose keys", "Acme.md", "---\nlayout: post\ndescription: makes anvils\ndate: spring\ncreated: {{date}}\n---", []string{"3 Acme: description: makes anvils", "4 Acme: date: spring"}},
		{"rules", m, "---\n\nNote: a\n\n---\nb", []string{"3 Note: a", "6 b"}},
		{"one rule", m, "---\nNote: a", []string{"2 Note: a"}},
	}
}

func TestFilesBecomeNotesThatStandAlone(t *testing.T) {
	for _, e := range examples() {
		var got []string
		for _, note := range readText(t, e.file, e.text) {
			got = append(got, strings.TrimSuffix(strconv.Itoa(note.Line)+" "+note.Text+" {"+strings.Join(note.Tags, ",")+"}", " {}"))
		}
		if diff := cmp.Diff(e.want, got); diff != "" {
			t.Errorf("%s: %s", e.name, diff)
		}
	}
}

func TestHowAFileWasSavedChangesNothing(t *testing.T) {
	for _, e := range examples() {
		want := readText(t, e.file, e.text+"\n")
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(e.text)
		must(t, err)
		for _, text := range []string{wide, "\ufeff" + e.text, strings.ReplaceAll(e.text+"\n", "\n", "  \r\n") + "\x1a", strings.ReplaceAll(e.text, "\n", "\r")} {
			if diff := cmp.Diff(want, readText(t, e.file, text)); diff != "" {
				t.Errorf("%q: %s", text, diff)
			}
		}
	}
}

func TestNamesAndFrontMatterFillTheFields(t *testing.T) {
	const text = "---\ncreated: 2025-03-04T05:06:07+01:00\nauthor: Ann\npinned: yes\nprivate: true\n---\n# A\nb"
	for file, want := range map[string]client.NewMemory{
		"x/2026-13-45.md": {Tier: client.Semantic, At: time.Date(2025, 3, 4, 4, 6, 7, 0, time.UTC)},
		"x/2026-01-02.md": {Tier: client.Episodic, At: time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC), Conversation: "2026-01-02.md"},
	} {
		want.Text, want.Author, want.Pinned, want.Private, want.Sources = "A: b", "Ann", true, true, []string{file + "#A"}
		if diff := cmp.Diff([]Note{{want, file, 8}}, readText(t, file, text)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestBadFilesAreNamedWithTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"---\ntags: a\ntitle: b: c\n---":          "a.md: line 3: the front matter is not valid YAML",
		"---\nprivate: true\ntext":                "a.md: line 1: the front matter never ends",
		"---\nprivate:true\n---":                  "a.md: line 2: the front matter is not a set of keys",
		"---\nprivate: maybe\n---":                `a.md: line 2: private is "maybe"`,
		"---\nprivate: true\nprivate: false\n---": `a.md: line 3: the front matter has "private" twice`,
		"a\ncaf\xe9":                              "a.md: line 2 is not UTF-8",
		"a\n" + strings.Repeat(">", 2*maxMarkers): "a.md: line 2: its lists or quotes are nested too deeply",
	} {
		root := t.TempDir()
		put(t, root, "a.md", text)
		_, err := Read(root, "a.md")
		refused(t, err, want)
	}
}

func TestLongBlocksAreSplitAndKeptWhole(t *testing.T) {
	for _, piece := range []string{"It ends here. ", "a whole line\n", "語"} {
		notes, count := readText(t, "Page.md", strings.Repeat(piece, 5000)), 0
		for _, note := range notes {
			count += strings.Count(note.Text, strings.TrimSpace(piece))
			if len(note.Text) > maxNote || !strings.HasPrefix(note.Text, "Page: ") || !utf8.ValidString(note.Text) {
				t.Errorf("%q: a note of %d bytes, %.20q", piece, len(note.Text), note.Text)
			}
		}
		if count != 5000 {
			t.Errorf("%q: %d are left", piece, count)
		}
	}
}

func TestFilesAreThoseAPersonWrote(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	for _, file := range []string{"b.MD", "a/c.markdown", "d.md/e.md", ".trash/x.md", ".x.md", "node_modules/x.md", "x.md~", "x.md.bak", "~$x.md", "x.txt"} {
		put(t, dir, file, "x")
	}
	put(t, outside, "x.md", "x")
	for name, target := range map[string]string{"in.md": "x.txt", "out.md": filepath.Join(outside, "x.md"), "dir.md": "a", "gone.md": "nothing"} {
		must(t, os.Symlink(target, filepath.Join(dir, name)))
	}
	_, err := Write(filepath.Join(dir, "view"), "scout", nil)
	must(t, err)
	for path, want := range map[string][]string{".": {"a/c.markdown", "b.MD", "d.md/e.md", "in.md"}, "a/c.markdown": {"c.markdown"}, ".trash": {"x.md"}} {
		root, files, err := Files(filepath.Join(dir, path))
		must(t, err)
		if diff := cmp.Diff(want, files); diff != "" {
			t.Fatal(diff)
		}
		_, err = Read(root, files[0])
		must(t, err)
	}
	put(t, dir, strings.Repeat("z/", maxDepth+1)+"x.md", "x")
	for path, want := range map[string]string{"view": "only a view", "view/tags": "only a view", "view/index.md": "JSON Lines", ".": "folders deep", "none": "cannot import"} {
		_, _, err := Files(filepath.Join(dir, path))
		refused(t, err, want)
	}
	_, err = Read(dir, "view/index.md")
	refused(t, err, "only a view")
}

func FuzzParse(f *testing.F) {
	for _, e := range examples() {
		f.Add(e.text)
	}
	var tags strings.Builder
	for i := range 2 * maxTags {
		tags.WriteString(" #" + strconv.Itoa(i) + strings.Repeat("é", maxLabel))
	}
	f.Add("# " + tags.String() + "\nx" + tags.String())
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
			return
		}
		notes, err := parse("MEMORY.md", text)
		var all strings.Builder
		for _, note := range notes {
			all.WriteString(note.Text + "\n")
			if strings.TrimSpace(note.Text) == "" || len(note.Text) > maxNote || !utf8.ValidString(note.Text) || len(note.Tags) > maxTags || note.Line < 1 {
				t.Errorf("bad note %+v", note)
			}
			for _, name := range append(note.Sources, note.Tags...) {
				if len(name) > maxLabel || !utf8.ValidString(name) {
					t.Errorf("bad label %q", name)
				}
			}
		}
		if err != nil || strings.Contains(text, "---") || strings.Contains(text, "<!--") || strings.Contains(text, "%%") {
			return
		}
		for _, letter := range "bfgjkpqvwz" { // no heading that may be dropped has one
			if strings.ContainsRune(text, letter) && !strings.ContainsRune(all.String(), letter) {
				t.Errorf("%c was lost from %q", letter, text)
			}
		}
	})
}
