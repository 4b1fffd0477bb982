package loom

import (
	"context"
	"crypto/sha256"
	"encoding/base32"
	"slices"
	"strconv"
	"strings"

	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/loom/internal/rank"
)

// The index is FTS5, used only for its lists of rows by token.
//
// A token is a hash of an entity and a term. So an entity's lists hold its own memories alone: their lengths
// are its term statistics, another's size does not slow it, and no text of a query reaches FTS5 as syntax.
// A row's number in the index carries what the first stage of ranking needs, which thus reads no table.

// postingOf is the number of a trigger's row: its seq, then bits for current (1), private (1), tier (2) and size (5).
const (
	postingOf = `row.seq * 512 + (row.state = 'current') * 256 + row.private * 128 + row.size +
		CASE row.tier WHEN 'working' THEN 0 WHEN 'episodic' THEN 32 WHEN 'semantic' THEN 64 ELSE 96 END`
	seqOfPosting = `rowid / 512`
)

type posting int64

func (p posting) seq() int64    { return int64(p) >> 9 }
func (p posting) current() bool { return p&256 != 0 }
func (p posting) private() bool { return p&128 != 0 }
func (p posting) tier() int     { return int(p >> 5 & 3) }
func (p posting) size() int     { return int(p & rank.MaxSize) }

// token starts alike for all of an entity's terms, so that its lists are on the same few pages. The other
// 40 bits are the term's: with a million distinct terms, one word in a million meets another's list.
func token(entity, term string) string {
	own, sum := sha256.Sum256([]byte(entity)), sha256.Sum256([]byte(entity+"\x00"+term))
	return strings.ToLower(base32.HexEncoding.EncodeToString(append(own[:2], sum[:5]...))[:11])
}

// label returns the term under which a memory is listed for its exact tag, author or key.
func label(kind, value string) string { return kind + " is " + value }

// indexed is what the index needs of a memory.
type indexed struct {
	rank.Description
	tokens string
}

func (m Memory) indexed() indexed {
	d := rank.Describe(m.Text, append([]string{m.Key, m.Author}, m.Tags...), m.At)
	terms := slices.Concat(d.Entries, []string{label("author", m.author())})
	for _, tag := range m.Tags {
		terms = append(terms, label("tag", tag))
	}
	if m.Key != "" {
		terms = append(terms, label("key", m.Key))
	}
	for i, term := range terms {
		terms[i] = token(m.Entity, term)
	}
	return indexed{d, strings.Join(terms, " ")}
}

// author is who wrote the memory, unless it names somebody else.
func (m Memory) author() string {
	if m.Author != "" {
		return m.Author
	}
	return m.Actor
}

// maxPostings bounds what one search reads of the index. Its terms share them, and each gets its newest.
const maxPostings = 1_000_000

// lists returns, for each of the question's entries, the memories of these entities that have it and are admitted.
func (l *Loom) lists(ctx context.Context, entities []string, q rank.Question, admit func(posting) bool) ([]rank.List, error) {
	entries := q.Entries()
	matches := make([]string, len(entries))
	for i, entry := range entries {
		tokens := slices.Clone(entities)
		for j, entity := range entities {
			tokens[j] = token(entity, entry)
		}
		matches[i] = strings.Join(tokens, " OR ")
	}
	most := maxPostings / max(1, q.Terms())
	texts, err := store.Values[string](ctx, l.store, store.Current, store.SQL(`SELECT (
			SELECT iif(count(*) < ?, count(*), (SELECT count(*) FROM memory_index WHERE memory_index MATCH asked.value)) || ',' || group_concat(posting)
			FROM (SELECT rowid AS posting FROM memory_index WHERE memory_index MATCH asked.value ORDER BY rowid DESC LIMIT ? + 0))
		FROM json_each(?) asked ORDER BY key`, most, most, store.JSON(matches)))
	lists := make([]rank.List, len(entries))
	for i, text := range texts {
		lists[i] = parseList(text, admit)
	}
	return lists, err
}

// parseList reads the length of a whole list, and then as much of it as was read.
func parseList(text string, admit func(posting) bool) (list rank.List) {
	head, text, _ := strings.Cut(text, ",")
	whole, _ := strconv.Atoi(head) // SQL wrote these numbers
	read := strings.Count(text, ",") + 1
	list.Postings = make([]rank.Posting, 0, min(whole, read))
	for number := range strings.SplitSeq(text, ",") {
		if n, err := strconv.Atoi(number); err == nil && admit(posting(n)) {
			list.Postings = append(list.Postings, rank.Posting{Seq: posting(n).seq(), Size: posting(n).size()})
		}
	}
	list.Count = len(list.Postings) * whole / read
	return list
}
