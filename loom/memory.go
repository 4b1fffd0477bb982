package loom

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/store"
)

// Tier is a kind of memory.
type Tier string

// The tiers.
const (
	Working  Tier = "working"  // small and keyed; what it evicts becomes episodic
	Episodic Tier = "episodic" // what happened
	Semantic Tier = "semantic" // what is known
	Summary  Tier = "summary"  // what consolidation made of episodes
)

// tiers are in the order of their numbers in the index.
func tiers() []Tier { return []Tier{Working, Episodic, Semantic, Summary} }

func (t Tier) check() error {
	if !slices.Contains(tiers(), t) {
		return fault.Invalid.Errorf("%.40q is not a tier; use working, episodic or semantic", t)
	}
	return nil
}

// keyed reports whether a key names one entry in the tier.
func (t Tier) keyed() bool { return t == Working || t == Semantic }

// State says whether a memory counts.
type State string

// The states.
const (
	Current    State = "current"
	Superseded State = "superseded"
	Proposed   State = "proposed" // by a model; it waits for a person
	Rejected   State = "rejected" // kept so that it is not proposed again
	Evicted    State = "evicted"  // an episode that is kept only until it is condensed
)

const (
	// HandoffKey is the key of the working entry that a run leaves for the next.
	HandoffKey = "handoff"
	// Absent is the [Draft.Expect] of a write whose key must be free.
	Absent = "none"
)

// Draft is a memory as its writer gives it.
type Draft struct {
	Entity       string
	Tier         Tier
	Text         string
	Key          string // in the working and semantic tiers, a write supersedes the entry with its key
	Author       string // only a label
	Conversation string
	At           time.Time // when it happened
	Tags         []string
	Sources      []string // ids of memories, or any other references
	Importance   *float64
	Confidence   *float64 // of a fact
	Pinned       bool
	Private      bool   // for the entity and the owner alone
	Expect       string // the id of the entry that must have the key, or Absent; it is not stored
}

// Memory is a stored entry.
type Memory struct {
	Draft
	ID        string
	Actor     string // who really wrote it
	Run       string
	CreatedAt time.Time

	State                     State
	CurrentFrom, CurrentUntil time.Time
	Supersedes, FirstVersion  string // empty in a first version

	Uses      int64
	UsedAt    time.Time
	Condensed bool
	Origins   map[string]Origin // of its sources

	seq int64
}

const memoryColumns = `seq, id, entity, tier, text, key, author, conversation, at, tags, sources, importance / 1000.0, confidence / 1000.0,
	pinned, private, actor, run, created_at, state, current_from, current_until, supersedes, first_version, uses, used_at, condensed,
	nullif(origins, '{}')`

func (m *Memory) columns() []any {
	return []any{
		&m.seq, &m.ID, &m.Entity, &m.Tier, &m.Text, &m.Key, &m.Author, &m.Conversation, &m.At, store.JSON(&m.Tags), store.JSON(&m.Sources),
		&m.Importance, &m.Confidence, &m.Pinned, &m.Private, &m.Actor, &m.Run, &m.CreatedAt, &m.State, &m.CurrentFrom, &m.CurrentUntil,
		&m.Supersedes, &m.FirstVersion, &m.Uses, &m.UsedAt, &m.Condensed, store.JSON(&m.Origins),
	}
}

func listing(where store.Statement) store.Listing[Memory] {
	return store.Listing[Memory]{Table: "memories", Where: where, Bytes: "bytes", Columns: memoryColumns, Scan: (*Memory).columns}
}

// thousandths is how a share is stored, since the engines write a fraction in different digits.
func thousandths(share *float64) *int {
	if share == nil {
		return nil
	}
	return new(int(math.Round(*share * 1000)))
}

const (
	usualImportance = 0.5
	usualConfidence = 0.8
)

// completed returns the draft with its defaults.
func (d Draft) completed(now time.Time) Draft {
	if d.Tier = cmp.Or(d.Tier, Episodic); d.At.IsZero() {
		d.At = now
	}
	if d.Tier == Working && d.Key == HandoffKey {
		d.Importance = cmp.Or(d.Importance, new(1.0)) // so that it is the last to be evicted
	}
	if d.Importance = cmp.Or(d.Importance, new(usualImportance)); d.Tier == Semantic {
		d.Confidence = cmp.Or(d.Confidence, new(usualConfidence))
	}
	return d
}

// Limits on one memory.
const (
	maxText    = 1 << 20
	maxLabel   = 256 // bytes of a key, author, conversation or tag
	maxTags    = 32
	maxSource  = 2048
	maxSources = 64
	// maxAhead allows for a writer's clock. An entry further ahead would outlive its age budget.
	maxAhead = 24 * time.Hour
)

func (d Draft) check(now time.Time) error {
	errs := []error{
		d.Tier.check(), checkTime("at", d.At, now), checkShare("importance", d.Importance), checkShare("confidence", d.Confidence),
		ident.CheckText("text", d.Text, maxText), ident.CheckText("key", d.Key, maxLabel), ident.CheckText("expect", d.Expect, maxLabel),
		ident.CheckText("author", d.Author, maxLabel), ident.CheckText("conversation", d.Conversation, maxLabel),
		checkList("tag", d.Tags, maxTags, maxLabel), checkList("source", d.Sources, maxSources, maxSource),
	}
	switch {
	case strings.TrimSpace(d.Text) == "":
		return fault.Invalid.Errorf("text is empty; give something to remember")
	case errs[0] == nil && d.Confidence != nil && d.Tier != Semantic:
		return fault.Invalid.Errorf("only a fact has a confidence; leave it out, or use the semantic tier")
	case errs[0] == nil && d.Expect != "" && (d.Key == "" || !d.Tier.keyed()):
		return fault.Invalid.Errorf("expect compares the entry with a key; give a key, and the working or semantic tier")
	}
	return cmp.Or(errs...)
}

func checkList(name string, items []string, most, limit int) error {
	if len(items) > most {
		return fault.Invalid.Errorf("there are %d %ss; the limit is %d", len(items), name, most)
	}
	for _, item := range items {
		if strings.TrimSpace(item) == "" {
			return fault.Invalid.Errorf("a %s is empty; leave it out", name)
		} else if err := ident.CheckText("a "+name, item, limit); err != nil {
			return err
		}
	}
	return nil
}

func checkTime(name string, t, now time.Time) error {
	switch {
	case t.UTC().Year() < 1:
		return fault.Invalid.Errorf("%s is before the year 1; give the time at which it happened", name)
	case t.After(now.Add(maxAhead)):
		return fault.Invalid.Errorf("%s is more than a day in the future; give the time at which it happened", name)
	}
	return nil
}

func checkShare(name string, share *float64) error {
	if share != nil && !(*share >= 0 && *share <= 1) {
		return fault.Invalid.Errorf("%s is %g; give a number from 0 to 1", name, *share)
	}
	return nil
}

// bytes counts all the text that a writer controls, so that no field is a way around the budget.
func (d Draft) bytes() int64 {
	return int64(len(d.Text) + len(d.Key) + len(d.Author) + len(d.Conversation) + len(strings.Join(d.Tags, "")) + len(strings.Join(d.Sources, "")))
}

// union returns a, and then what b adds to it.
func union(a, b []string) (all []string) {
	for _, item := range slices.Concat(a, b) {
		if !slices.Contains(all, item) {
			all = append(all, item)
		}
	}
	return all
}
