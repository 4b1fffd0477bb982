package vault

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/rig/rig/internal/textfile"
	"github.com/rig/rig/rigd/client"
)

const (
	maxFile    = 16 << 20 // a larger file is refused
	maxMarkers = 1 << 10  // bytes of list and quote markers that lead a line; the parser recurses on each
	maxNote    = 8 << 10  // a longer block is split
	maxHeading = 120      // bytes of a heading in a trail; a longer one is also a note
	maxLabel   = 256      // bytes of a tag, author, conversation or source; the rest is cut off
	maxTags    = 32       // further ones are left out
)

var (
	datedName = pattern(`^(\d{4}-\d\d-\d\d)(\D|$)`)
	emptyName = pattern(`(?i)^(memory|memories|readme|_?index|notes|claude|agents|untitled)$`)
	markers   = pattern(`^(?:[ \t]*(?:>|[-+*][ \t]|\d+[.)][ \t]))+`)
	inlineTag = pattern(`(?:^|\s)#([\pN_/-]*\pL[\pL\pM\pN_/-]*)`)
)

// Note is a memory found in a Markdown file.
type Note struct {
	client.NewMemory
	File string
	Line int
}

// Read splits one file into notes. It takes what [Files] returned.
func Read(root, file string) ([]Note, error) {
	text, err := textfile.Read(filepath.Join(root, filepath.FromSlash(file)), maxFile)
	if err != nil {
		return nil, err
	}
	notes, err := parse(file, string(text))
	if err != nil {
		return nil, fmt.Errorf("cannot import %s: %w", file, err)
	}
	return notes, nil
}

func parse(file, text string) ([]Note, error) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	lines := strings.Split(strings.TrimRight(strings.TrimLeft(text, "\ufeff"), "\x1a \t\n"), "\n")
	for i, line := range lines {
		if lines[i] = strings.TrimRight(line, " \t"); len(line) > maxMarkers && len(markers().FindString(line)) > maxMarkers {
			return nil, fmt.Errorf("line %d: its lists or quotes are nested too deeply; flatten them", i+1)
		}
	}
	front, err := readFront(lines)
	if err != nil {
		return nil, err
	}
	o := outline{file: file, shared: front.NewMemory}
	o.shared.Tier = client.Semantic
	name := path.Base(file)
	o.page = label(strings.TrimSuffix(name, path.Ext(name)), maxHeading)
	if match := datedName().FindStringSubmatch(o.page); match != nil {
		if day, err := time.Parse(time.DateOnly, match[1]); err == nil {
			o.shared.Tier, o.shared.At, o.shared.Conversation = client.Episodic, day, label(name, maxLabel)
			o.page = strings.TrimLeft(o.page[len(match[1]):], " -_.")
		}
	}
	if emptyName().MatchString(o.page) {
		o.page = ""
	}
	for _, b := range front.prose {
		o.emit(b)
	}
	o.read(blocks(strings.Join(lines[front.lines:], "\n")+"\n", front.lines+1))
	return o.notes, nil
}

func findTags(prose string) (tags []string) {
	if !strings.Contains(prose, "#") {
		return nil
	}
	for _, match := range inlineTag().FindAllStringSubmatch(prose, -1) {
		tags = addTags(tags, match[1])
	}
	return tags
}

// addTags never writes to the array of tags, which notes share.
func addTags(tags []string, more ...string) []string {
	for _, tag := range more {
		if tag = label(tag, maxLabel); tag != "" && len(tags) < maxTags && !slices.Contains(tags, tag) {
			tags = append(slices.Clip(tags), tag)
		}
	}
	return tags
}

// label makes text one line of at most limit bytes.
func label(text string, limit int) string {
	return strings.TrimSpace(clip(strings.Join(strings.Fields(strings.ToValidUTF8(text, "\ufffd")), " "), limit))
}

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit]
}
