package vault

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/rig/rig/rigd/client"
)

const (
	memoryPages       = "memories"
	tagPages          = "tags"
	conversationPages = "conversations"

	generator  = "rig-vault" // in every page's front matter
	stamp      = "---\ngenerator: " + generator + "\n"
	maxPreview = 100 // bytes of a memory beside a link to it
)

// groups holds the lines that link to memories, by something that those have in common.
type groups map[string][]string

func (g groups) add(line string, names ...string) {
	for _, name := range distinct(names) {
		g[name] = append(g[name], line)
	}
}

// render returns the text of each page by its path.
func render(entity string, memories []client.Memory) (map[string]string, error) {
	memories = slices.DeleteFunc(slices.Clone(memories), func(m client.Memory) bool { return m.State != client.Current })
	slices.SortFunc(memories, func(a, b client.Memory) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.ID, b.ID)) })
	entries, tags, conversations, tiers, citing := map[string]string{}, groups{}, groups{}, groups{}, groups{}
	for _, m := range memories {
		preview := label(m.Text, maxPreview)
		if len(label(m.Text, 2*maxPreview)) > len(preview) {
			preview += "…"
		}
		entry := fmt.Sprintf("%s %s %s", link(memoryPages, m.ID), m.At.UTC().Format("2006-01-02 15:04"), plain(preview))
		entries[m.ID] = entry
		tags.add(entry, m.Tags...)
		conversations.add(entry, m.Conversation)
		tiers.add(entry, m.Tier)
		citing.add(entry, m.Sources...)
	}
	pages := map[string]string{}
	for _, m := range memories {
		text, err := memoryPage(m, entries, citing[m.ID])
		if err != nil {
			return nil, err
		}
		pages[page(memoryPages, m.ID)+".md"] = text
	}
	index := stamp + "---\n\n# The memory of " + plain(entity) + "\n\n" +
		"This vault is a generated view. Edits here are not read back, and the next export replaces them.\n" +
		"To move or restore memories, export JSON Lines. Times are in UTC.\n" +
		section("Tags", tags.write(pages, tagPages, "Tag")) +
		section("Conversations", conversations.write(pages, conversationPages, "Conversation"))
	for _, tier := range slices.Sorted(maps.Keys(tiers)) {
		index += section(fmt.Sprintf("Tier: %s (%d)", plain(tier), len(tiers[tier])), tiers[tier])
	}
	pages["index.md"] = index
	return pages, nil
}

// write adds a page for each group, and returns the lines that link to them.
func (g groups) write(pages map[string]string, folder, title string) (links []string) {
	for _, name := range slices.Sorted(maps.Keys(g)) {
		pages[page(folder, name)+".md"] = fmt.Sprintf("%s---\n\n# %s: %s\n%s", stamp, title, plain(name), section("Memories", g[name]))
		links = append(links, fmt.Sprintf("%s (%d)", named(folder, name), len(g[name])))
	}
	return links
}

func memoryPage(m client.Memory, entries map[string]string, citing []string) (string, error) {
	// Obsidian follows links in front matter too, so free text goes in the body.
	properties := struct {
		ID      string    `yaml:"id"`
		Tier    string    `yaml:"tier"`
		At      time.Time `yaml:"at"`
		Tags    []string  `yaml:"tags,omitempty"`
		Pinned  bool      `yaml:"pinned,omitempty"`
		Private bool      `yaml:"private,omitempty"`
	}{fileName(m.ID), m.Tier, m.At.UTC(), slices.DeleteFunc(distinct(m.Tags), unsafeInName().MatchString), m.Pinned, m.Private}
	head, err := yaml.Marshal(properties)
	var about, sources []string
	for _, field := range [][2]string{{"Key", m.Key}, {"Author", m.Author}, {"Written by", m.Actor}} {
		if field[1] != "" {
			about = append(about, field[0]+": "+plain(field[1]))
		}
	}
	if m.Conversation != "" {
		about = append(about, "Conversation: "+named(conversationPages, m.Conversation))
	}
	for _, tag := range distinct(m.Tags) {
		about = append(about, "Tag: "+named(tagPages, tag))
	}
	for _, source := range distinct(m.Sources) {
		sources = append(sources, cmp.Or(entries[source], inlineCode(source)))
	}
	return stamp + string(head) + "---\n\n" + fenced(m.Text) + section("About", about) + section("Sources", sources) + section("Cited by", citing), err
}

func section(title string, lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return "\n## " + title + "\n\n- " + strings.Join(lines, "\n- ") + "\n"
}

func distinct(names []string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool { return name == "" })
}
