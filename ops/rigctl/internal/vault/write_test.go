package vault

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
	"golang.org/x/text/unicode/norm"

	"github.com/rig/rig/rigd/client"
)

func current(id string, m client.NewMemory) client.Memory {
	m.Tier = client.Episodic
	return client.Memory{ID: id, NewMemory: m, State: client.Current}
}

// export writes a vault, and returns every file in it.
func export(t *testing.T, dir string, memories ...client.Memory) (int, map[string]string) {
	t.Helper()
	pages, err := Write(dir, "scout", memories)
	must(t, err)
	files := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		must(t, err)
		info, err := entry.Info()
		must(t, err)
		if info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
		if !entry.IsDir() {
			data, err := os.ReadFile(filepath.Join(dir, name))
			must(t, err)
			files[name] = string(data)
		}
		return nil
	}))
	return pages, files
}

func TestPagesLinkBothWays(t *testing.T) {
	const id = "01JABCDEFGHJKMNPQRSTVWXYZ0"
	pages, files := export(t, t.TempDir(),
		current(id, client.NewMemory{Text: "later", Conversation: "talk", At: time.Unix(60, 0), Tags: []string{"tea"}, Sources: []string{"b", "old"}}),
		current("b", client.NewMemory{Text: "earlier", Conversation: "talk", At: time.Unix(0, 0)}),
		client.Memory{ID: "old", State: client.Superseded})
	if pages != 5 || len(files) != 6 {
		t.Errorf("%d pages in %d files", pages, len(files))
	}
	for name, want := range map[string]string{
		"index.md":               `not read back.*\[\[tags/tea\]\] \(1\).*\[\[conversations/talk\]\] \(2\).*episodic \(2\)`,
		"memories/" + id + ".md": `^---\n.*id: ` + id + `.*\nlater\n.*\[\[conversations/talk\]\].*\[\[tags/tea\]\].*## Sources.*\[\[memories/b\]\].*` + "`old`",
		"memories/b.md":          `## Cited by\n\n- \[\[memories/` + id,
		"tags/tea.md":            `\[\[memories/` + id,
		"conversations/talk.md":  `earlier.*later`,
	} {
		if !regexp.MustCompile("(?s)" + want).MatchString(files[name]) {
			t.Errorf("%s does not match %s:\n%s", name, want, files[name])
		}
	}
}

func TestAwkwardNamesGetTheirOwnFiles(t *testing.T) {
	names := []string{"../x", "..", "CON", "con", "a/b", "a-b", `a\b`, "Tea", "tea", "é", "e\u0301", "a\nb", "\xff", strings.Repeat("語", 85),
		strings.Repeat("a", 256), strings.Repeat("a", 255), strings.Repeat("a", 26), strings.Repeat("A", 26), fileName("Tea")}
	var memories []client.Memory
	for _, name := range names {
		memories = append(memories, current(name, client.NewMemory{Text: "x", Tags: []string{name}, Conversation: name}))
	}
	dir := t.TempDir()
	_, files := export(t, dir, memories...)
	folded := map[string]bool{}
	for name := range files {
		folded[strings.ToLower(norm.NFC.String(name))] = true
	}
	if len(folded) != 3*len(names)+2 || folded["tags/con.md"] {
		t.Errorf("got %v", folded)
	}
	if _, files = export(t, dir); len(files) != 2 {
		t.Errorf("stale pages are left: %v", files)
	}
}

func TestTextStaysText(t *testing.T) {
	for _, s := range []string{"[[forged]] ![[forged]]", "```\n<img src=x>\n````\n[a](b)", "x\n---\nprivate: true\n---", "` <b> `` \\[[forged]]", "x\r# a\rwww.example.com http://example.com a@example.com"} {
		_, files := export(t, t.TempDir(), current(s, client.NewMemory{Text: s, Author: s, Key: s, Conversation: s, Tags: []string{s}, Sources: []string{s + "."}}))
		delete(files, marker)
		for name, page := range files {
			head, body, _ := strings.Cut(page, "\n---\n")
			if strings.Contains(head, "[[") || strings.Contains(head, "private:") {
				t.Errorf("%s has forged front matter:\n%s", name, head)
			}
			var outside string
			must(t, ast.Walk(goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser().Parse(text.NewReader([]byte(body))), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
				switch node := node.(type) {
				case *ast.Link, *ast.AutoLink, *ast.Image, *ast.RawHTML, *ast.HTMLBlock:
					t.Errorf("%s has a forged %s:\n%s", name, node.Kind(), body)
				case *ast.Text:
					if entering && node.Parent().Kind() != ast.KindCodeSpan {
						outside += string(node.Value([]byte(body)))
					}
				}
				return ast.WalkContinue, nil
			}))
			if strings.Contains(outside, "[[forged") {
				t.Errorf("%s has a forged link:\n%s", name, body)
			}
		}
	}
}

func TestAnExportChangesOnlyItsOwnPages(t *testing.T) {
	dir := t.TempDir()
	kept := current("a", client.NewMemory{Text: "kept"})
	export(t, dir, kept, current("b", client.NewMemory{Text: "secret", Tags: []string{"secret"}}))
	own := []string{".obsidian/app.json", "mine.md", "tags/mine.md"}
	for _, file := range own {
		put(t, dir, file, "mine")
	}
	must(t, os.Remove(filepath.Join(dir, "index.md")))
	must(t, os.Symlink("mine.md", filepath.Join(dir, "index.md")))
	_, files := export(t, dir, kept)
	for name, text := range files {
		if strings.Contains(name+text, "secret") {
			t.Errorf("%s remembers", name)
		}
	}
	for _, file := range own {
		if files[file] != "mine" {
			t.Errorf("%s is %q", file, files[file])
		}
	}
	_, err := Write(dir, "scout", []client.Memory{current("c", client.NewMemory{Tags: []string{"mine"}})})
	refused(t, err, "tags/mine.md, and Rig did not write")
	_, err = Write(filepath.Join(dir, ".obsidian"), "scout", nil)
	refused(t, err, "not empty")
	must(t, os.Remove(filepath.Join(dir, conversationPages)))
	must(t, os.Symlink(".obsidian", filepath.Join(dir, conversationPages)))
	_, err = Write(dir, "scout", nil)
	refused(t, err, "conversations is a link")
}
