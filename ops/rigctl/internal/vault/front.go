package vault

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/rig/rig/rigd/client"
)

var (
	usualKey = pattern(`(?i)^(tags?|date|created|author|pinned|private|title|description|aliases):`)
	anyKey   = pattern(`^[a-z_][\w-]*:( |$)`)
	yamlLine = pattern(`^yaml: (?:line (\d+): )?`)
	// Two words, or a script that is written without spaces.
	wording = pattern(`\pL\S*\s+\S*\pL|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]`)
)

// front is a file's front matter.
type front struct {
	client.NewMemory         // what it says of every note
	prose            []block // its other keys that are worth remembering
	lines            int
}

func readFront(lines []string) (f front, err error) {
	if len(lines) < 2 || lines[0] != "---" {
		return f, nil
	}
	end := 1 + slices.IndexFunc(lines[1:], func(line string) bool { return line == "---" || line == "..." })
	// A rule is "---" too. Keys tell them apart, and a damaged "private: true" must not pass as text.
	meant := usualKey().MatchString(cmp.Or(lines[1:]...)) ||
		end > 0 && (anyKey().MatchString(lines[1]) || lines[1] != "" && slices.ContainsFunc(lines[:end], usualKey().MatchString))
	var document yaml.Node
	err = yaml.Unmarshal([]byte(strings.Join(lines[:end], "\n")), &document)
	mapping := err == nil && len(document.Content) == 1 && document.Content[0].Kind == yaml.MappingNode
	switch {
	case mapping && (meant || lines[1] != "" || slices.ContainsFunc(lines[:end], usualKey().MatchString)):
		f.lines = end + 1
		err = f.fill(document.Content[0].Content, lines[:end])
		return f, err
	case !meant:
		return f, nil
	case end == 0:
		return f, errors.New(`line 1: the front matter never ends; put "---" on a line after it`)
	case err == nil:
		return f, errors.New(`line 2: the front matter is not a set of keys; write "key: value", with the space`)
	}
	at := append(yamlLine().FindStringSubmatch(err.Error()), "", "")
	return f, fmt.Errorf("line %s: the front matter is not valid YAML: %s", cmp.Or(at[1], "1"), err.Error()[len(at[0]):])
}

func (f *front) fill(pairs []*yaml.Node, lines []string) (err error) {
	seen := map[string]bool{}
	for pair := range slices.Chunk(pairs, 2) {
		key, values := strings.ToLower(pair[0].Value), scalars(cmp.Or(pair[1].Alias, pair[1]))
		line, value := min(pair[0].Line, len(lines)), strings.Join(values, ", ")
		if seen[key] {
			return fmt.Errorf("line %d: the front matter has %.40q twice; remove one", line, key)
		}
		seen[key] = true
		keep := wording().MatchString(strings.Join(values, ",")) || key == "description" || key == "summary"
		switch key {
		case "tags", "tag":
			f.tag(values, pair[1].Kind == yaml.SequenceNode, lines[line-1:])
			continue
		case "author", "authors":
			f.Author, keep = label(value, maxLabel), false
		case "pinned":
			f.Pinned, err = truth(value)
		case "private":
			f.Private, err = truth(value)
		case "date", "created":
			at, ok := moment(value)
			if ok && (key == "date" || f.At.IsZero()) {
				f.At = at
			}
			keep = !ok && pair[1].Kind == yaml.ScalarNode // a template's {{date}} is a mapping
		case "generator":
			if value == generator { // the page was copied away from its marker
				return errors.New(onlyAView)
			}
		}
		if err != nil {
			return fmt.Errorf("line %d: %s %w", line, key, err)
		}
		if keep && value != "" {
			f.prose = append(f.prose, block{text: pair[0].Value + ": " + value, line: line})
		}
	}
	return nil
}

// tag adds the tags of the key that begins lines.
func (f *front) tag(values []string, listed bool, lines []string) {
	for _, value := range values {
		for tag := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == ',' || r == ' ' && !listed }) {
			f.Tags = addTags(f.Tags, strings.TrimLeft(tag, "# "))
		}
	}
	for i, line := range lines { // people write "tags: #a #b", which to YAML is a comment
		if i > 0 && strings.IndexAny(line, " -") != 0 {
			break
		}
		f.Tags = addTags(f.Tags, findTags(line)...)
	}
}

// scalars does not follow aliases, which can loop.
func scalars(node *yaml.Node) (values []string) {
	if node.Kind == yaml.ScalarNode && node.Tag != "!!null" {
		return []string{strings.TrimSpace(node.Value)}
	}
	for _, child := range node.Content {
		values = append(values, scalars(child)...)
	}
	return values
}

func truth(value string) (bool, error) {
	switch strings.ToLower(value) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0", "":
		return false, nil
	}
	return false, fmt.Errorf("is %.40q; write true or false", value)
}

// moment takes a time without a zone as UTC, so that every machine reads the same.
func moment(value string) (time.Time, bool) {
	for _, layout := range []string{
		time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05 -0700",
		time.DateTime, "2006-01-02 15:04", "2006-1-2", "2006/1/2", "January 2, 2006", "Jan 2, 2006", "2 January 2006", "2 Jan 2006",
	} {
		if at, err := time.Parse(layout, strings.Trim(value, "[]")); err == nil {
			return at.UTC(), true
		}
	}
	return time.Time{}, false
}
