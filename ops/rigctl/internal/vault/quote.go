package vault

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/rig/rig/internal/term"
)

const maxName = 64 // bytes of a name that go into a file's

var (
	ulid         = pattern(`^[0-9A-Z]{26}$`)
	simpleName   = pattern(`^[a-z0-9]+([_-][a-z0-9]+)*$`)
	deviceName   = pattern(`^(con|prn|aux|nul|com\d|lpt\d)$`)
	unsafeInName = pattern(`[^\pL\pN_-]+`)
	// Anything that can begin markup in the middle of a line, and what makes an address a link.
	markup    = pattern("[\\\\`*_\\[\\]<>#|~=$%^&@{]|:/|\\.\\pL")
	backticks = pattern("`+")
)

// fileName gives different names different files, even where case or normal form is ignored.
// It depends on no other name, so a person's links to a page outlive the next export.
func fileName(name string) string {
	simple := len(name) <= maxName && simpleName().MatchString(name) && !deviceName().MatchString(name)
	if ulid().MatchString(name) || simple && !ulid().MatchString(strings.ToUpper(name)) {
		return name
	}
	stem := strings.Trim(clip(unsafeInName().ReplaceAllString(norm.NFC.String(name), "-"), maxName), "-")
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s--%x", cmp.Or(stem, "x"), sum[:8]) // no simple name has two dashes in a row
}

func page(folder, name string) string { return folder + "/" + fileName(name) }

func link(folder, name string) string { return "[[" + page(folder, name) + "]]" }

// named is a link that also shows the name, if the file's is not the same.
func named(folder, name string) string {
	if fileName(name) == name {
		return link(folder, name)
	}
	return link(folder, name) + " " + plain(name)
}

// plain escapes text for the middle of a line.
func plain(text string) string { return markup().ReplaceAllString(term.Line(text), `\$0`) }

func inlineCode(text string) string {
	if text = term.Line(text); strings.IndexAny(strings.TrimSpace(text), "=$") == 0 {
		text = `"` + text + `"` // Obsidian's Dataview runs code that begins so
	}
	ticks := fence(text, 1)
	if len(ticks) > 1 {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

// fenced keeps text as it is, in the one place where no dialect of Markdown gives it meaning.
func fenced(text string) string {
	ticks := fence(text, 3)
	return ticks + "text\n" + term.Text(strings.ReplaceAll(text, "\r\n", "\n")) + "\n" + ticks + "\n"
}

// fence returns a run of backticks that text cannot close.
func fence(text string, least int) string {
	for _, run := range backticks().FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}
