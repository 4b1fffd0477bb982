package loom

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/store"
)

// Origin is what a memory notes about one that it cites, since that may be evicted long before it is itself.
// In memory_sources each part stands as one more source, under its prefix.
type Origin struct {
	FirstVersion string `json:"first_version,omitempty"`
	Run          string `json:"run,omitempty"`
}

func versionSource(first string) string { return "first_version " + first }
func runSource(run string) string       { return "run " + run }

// citedBy is SQL for all that a row of memories counts as citing.
func citedBy(row string) string {
	return `SELECT value FROM json_each(` + row + `.sources) UNION SELECT key || ' ' || atom FROM json_tree(` + row + `.origins) WHERE type = 'text'`
}

// origins is SQL for the memory's origins: those that it has, and those of its sources that are there.
func (m Memory) origins() store.Statement {
	if len(m.Sources) == 0 {
		return store.SQL(`'{}'`)
	}
	kept := map[string]Origin{}
	for _, source := range m.Sources {
		if o, ok := m.Origins[source]; ok {
			kept[source] = o
		}
	}
	return store.SQL(`json_patch(?, (SELECT json_group_object(id, json_object('first_version', nullif(first_version, ''), 'run', nullif(run, '')))
		FROM memories WHERE (first_version != '' OR run != '') AND`, store.JSON(kept)).Join(store.Among("id", m.Sources)).Append(`))`)
}

func checkOrigins(origins map[string]Origin) error {
	for o := range maps.Values(origins) {
		if cmp.Or(ident.CheckText("", o.FirstVersion, maxLabel), ident.CheckText("", o.Run, maxLabel)) != nil {
			return fault.Invalid.Errorf("origins are not as an export has them; leave them out")
		}
	}
	return nil
}

// line returns the sources by which any version of the memory can be cited, beside the ids of those that are kept.
func (m Memory) line() []string {
	first := cmp.Or(m.FirstVersion, m.ID)
	return []string{first, versionSource(first)}
}

// lineIDs selects all by which any version of the memory can be cited.
func (m Memory) lineIDs() store.Statement {
	return m.versions("id").Append(`UNION SELECT value FROM json_each(?)`, store.JSON(m.line()))
}

// extractAuthor is the author of a summary that no model wrote. Its nth line is from its nth source.
const extractAuthor = "extract"

// remnant is what a summary that has to go says of episodes that nothing else records.
type remnant struct {
	of       Memory
	episodes []string // evicted, and not among those that it goes for
}

// remnants returns one for each of some current summaries. leaving are the sources that they go for.
func (l *Loom) remnants(ctx context.Context, summaries store.Statement, leaving map[string]bool) (all []remnant, err error) {
	type row struct {
		Memory
		evicted []string
	}
	rows, err := store.Select(ctx, l.store, store.Current, store.SQL(`SELECT `+memoryColumns+`, (SELECT json_group_array(value) FROM json_each(memories.sources)
		WHERE NOT EXISTS (SELECT 1 FROM memories e WHERE e.id = value AND e.shelf IN ('episodic', 'backlog'))) FROM memories WHERE +shelf = 'summary' AND`).Join(summaries),
		func(r *row) []any { return append(r.columns(), store.JSON(&r.evicted)) })
	for _, r := range rows {
		all = append(all, remnant{r.Memory, slices.DeleteFunc(r.evicted, func(id string) bool {
			return leaving[id] || leaving[versionSource(r.Origins[id].FirstVersion)] || leaving[runSource(r.Origins[id].Run)]
		})})
	}
	return all, err
}

// divisible reports whether it is known which line is from which episode.
func (r remnant) divisible() bool { return r.of.Author == extractAuthor && r.of.Supersedes == "" }

// salvage returns a summary with only the lines of the remnant's episodes, or false if they have none.
// It has no tags, since they could be those of what is leaving.
func (l *Loom) salvage(r remnant) (Memory, bool) {
	m := l.newMemory(r.of.Draft)
	var lines []string
	m.Sources, m.Tags, m.Origins = nil, nil, r.of.Origins
	for i, line := range strings.Split(r.of.Text, "\n") {
		if i < len(r.of.Sources) && slices.Contains(r.episodes, r.of.Sources[i]) {
			lines, m.Sources = append(lines, line), append(m.Sources, r.of.Sources[i])
		}
	}
	m.Text, m.Sources = strings.Join(lines, "\n"), union(m.Sources, r.episodes)
	return m, r.divisible() && lines != nil
}
