package vault

import (
	"strings"

	"github.com/rig/rig/rigd/client"
)

// leadLevel ranks the line that introduces a list below every heading.
const leadLevel = 7

var leadEnd = pattern(`[:：]([*_]*)$`)

// outline makes notes of blocks, and gives each the headings above it.
type outline struct {
	file, page string
	shared     client.NewMemory
	trail      []block
	bare       bool // no note holds the last of the trail yet
	notes      []Note
}

func (o *outline) read(blocks []block) {
	for i := 0; i < len(blocks); i++ {
		b := blocks[i]
		next := func(k kind) bool { return i+1 < len(blocks) && blocks[i+1].kind == k }
		if b.kind != item {
			o.leave(leadLevel)
		}
		switch {
		case b.kind == rule:
		case b.kind == heading:
			o.enter(b)
		case b.kind == paragraph && next(item) && leadEnd().MatchString(b.text):
			o.lead(b)
		default:
			parts := []string{b.text}
			for ; b.kind == paragraph && next(exhibit); i++ {
				parts, b.tags = append(parts, blocks[i+1].text), addTags(b.tags, blocks[i+1].tags...)
			}
			b.text = strings.Join(parts, "\n\n")
			o.emit(b)
		}
	}
	o.leave(1)
}

// lead makes the end of a paragraph the context of the list after it.
func (o *outline) lead(b block) {
	last := strings.LastIndexByte(b.text, '\n')
	if last > 0 && (len(b.text) > maxHeading || strings.ContainsAny(b.text[last-1:last], ".!?")) {
		before := b
		if strings.ContainsAny(b.text[last-1:last], ".!?") { // otherwise its last sentence needs the line too
			before.text = b.text[:last]
		}
		o.emit(before)
		b.text, b.line = b.text[last+1:], b.line+strings.Count(b.text, "\n")
	}
	b.level, b.text = leadLevel, label(leadEnd().ReplaceAllString(b.text, "$1"), maxFile)
	o.enter(b)
}

func (o *outline) enter(b block) {
	if o.leave(b.level); b.text == "" {
		return
	}
	if o.bare = len(b.text) <= maxHeading; !o.bare {
		o.emit(block{text: b.text, tags: b.tags, line: b.line})
		b.text = label(b.text, maxHeading) + "…"
	}
	o.trail = append(o.trail, b)
}

// leave ends the sections of a level and below. A heading with nothing under it may be the fact itself.
func (o *outline) leave(level int) {
	for len(o.trail) > 0 && o.trail[len(o.trail)-1].level >= level {
		last := o.trail[len(o.trail)-1]
		if o.trail = o.trail[:len(o.trail)-1]; o.bare && !emptyName().MatchString(last.text) {
			o.emit(last)
		}
		o.bare = false
	}
}

func (o *outline) emit(b block) {
	if b.text == "[ ]" || strings.TrimSpace(b.text) == "" {
		return
	}
	m, source := o.shared, o.file
	var names []string
	// Where a page has no title of its own, its name is the title.
	if o.page != "" && b.level != 1 && (len(o.trail) == 0 || o.trail[0].level > 1 && !strings.EqualFold(o.trail[0].text, o.page)) {
		names = append(names, o.page)
	}
	for _, above := range o.trail {
		names, m.Tags = append(names, strings.TrimSuffix(above.text, ":")), addTags(m.Tags, above.tags...)
		if above.level < leadLevel {
			source = o.file + "#" + above.text
		}
	}
	m.Tags, m.Sources, o.bare = addTags(m.Tags, b.tags...), []string{label(source, maxLabel)}, false
	prefix := strings.Join(names, " > ")
	if prefix != "" && b.kind == exhibit {
		prefix += ":\n"
	} else if prefix != "" {
		prefix += ": "
	}
	for rest := b.text; rest != ""; {
		piece := firstPiece(rest, maxNote-len(prefix))
		if m.Text = prefix + strings.TrimRight(piece, " \t\n"); strings.TrimSpace(piece) != "" {
			o.notes = append(o.notes, Note{NewMemory: m, File: o.file, Line: b.line})
		}
		rest, b.line = rest[len(piece):], b.line+strings.Count(piece, "\n")
	}
}

// firstPiece cuts text at the best place that does not leave a scrap.
func firstPiece(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	text = clip(text, limit)
	for _, ends := range [][]string{{"\n"}, {". ", "! ", "? ", "。"}, {" "}} {
		cut := 0
		for _, end := range ends {
			cut = max(cut, strings.LastIndex(text, end)+len(end))
		}
		if cut > limit/4 {
			return text[:cut]
		}
	}
	return text
}
