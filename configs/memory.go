package configs

import (
	"slices"
	"time"

	"github.com/rig/rig/internal/ident"
)

const maxSpaces = 200

// Memory is what an entity or a space keeps, and for how long.
type Memory struct {
	Working  Budget `yaml:"working" doc:"Default: 32KiB and 1000 entries."`
	Episodic Budget `yaml:"episodic" doc:"Default: 64MiB and 1000000 entries."`
	Semantic Budget `yaml:"semantic" doc:"Default: 16MiB and 1000000 entries."`
	Summary  Budget `yaml:"summary" doc:"What consolidation makes of old episodes. Default: 16MiB and 1000000 entries."`
	History  Budget `yaml:"history" doc:"Versions that were superseded. Default: 4MiB and 10000 entries."`
	MaxBytes Bytes  `yaml:"max_bytes" off:"true" min:"1" doc:"Of all of them together. Default: off."`

	HalfLife         Duration       `yaml:"half_life" off:"true" min:"1s" doc:"The time without use in which a fact loses half its confidence. Default: 180d."`
	Consolidate      *Consolidation `yaml:"consolidate" doc:"When episodes are condensed into summaries. With off, they never are."`
	Promotion        Promotion      `yaml:"promotion" enum:"review,auto" doc:"review holds the facts that a model extracts for a person. Default: review."`
	PrivateInContext bool           `yaml:"private_in_context" doc:"Put private memories in the entity's context, and so make its logs the owner's alone. Default: false."`
}

// Budget bounds one tier of memory.
type Budget struct {
	MaxBytes Bytes    `yaml:"max_bytes" min:"1" doc:"Bytes of text, keys, tags, sources, authors and conversation names."`
	MaxCount int      `yaml:"max_count" min:"1" max:"1000000000" doc:"Entries."`
	MaxAge   Duration `yaml:"max_age" off:"true" min:"100ms" doc:"Age of an entry that is not pinned. Default: off."`
}

// Consolidation says when episodes are condensed, besides when a budget is about to drop them.
type Consolidation struct {
	After Duration `yaml:"after" off:"true" min:"100ms" doc:"Time since an episode was stored. Default: 7d."`
}

// Promotion says what becomes of a fact that a model extracted.
type Promotion string

// The ways of promotion.
const (
	Review Promotion = "review"
	Auto   Promotion = "auto"
)

func defaultMemory() Memory {
	const day = Duration(24 * time.Hour)
	return Memory{
		Working:  Budget{MaxBytes: 32 << 10, MaxCount: 1000},
		Episodic: Budget{MaxBytes: 64 << 20, MaxCount: 1_000_000},
		Semantic: Budget{MaxBytes: 16 << 20, MaxCount: 1_000_000},
		Summary:  Budget{MaxBytes: 16 << 20, MaxCount: 1_000_000},
		History:  Budget{MaxBytes: 4 << 20, MaxCount: 10_000},
		HalfLife: 180 * day, Consolidate: &Consolidation{After: 7 * day}, Promotion: Review,
	}
}

func (c *Consolidation) preset() { *c = *defaultMemory().Consolidate }

// Loom holds the settings of the memory store as a whole.
type Loom struct {
	MaxBytes   Bytes    `yaml:"max_bytes" off:"true" min:"1" doc:"Of all entities and spaces together. In a fleet, the smallest that any host sets. Default: off."`
	Every      Duration `yaml:"every" min:"100ms" max:"1h" doc:"Time between passes of eviction and consolidation. Default: 1m."`
	Model      Models   `yaml:"model" doc:"Writes summaries and extracts facts. Default: summaries are extracts, and no model is called."`
	Embeddings Models   `yaml:"embeddings" doc:"Lets recall find by meaning too. Default: recall is lexical."`
	Spaces     []Space  `yaml:"spaces" doc:"Memories that several entities may be granted."`
}

// Summarisers returns the models that condense episodes, in order.
func (l Loom) Summarisers() Models { return l.Model.For(Summarise) }

// Embedders returns the endpoints that embed, in order: those of embeddings, and then any model that has the role.
func (l Loom) Embedders() Models { return slices.Concat(l.embeddings(), l.Model).For(Embed) }

func (l Loom) embeddings() Models {
	all := slices.Clone(l.Embeddings)
	for i := range all {
		all[i].Roles = []Role{Embed}
	}
	return all
}

// Space is a named memory that several entities are granted.
type Space struct {
	Name   string `yaml:"name" required:"true" doc:"What the grants space.read and space.write name."`
	Memory Memory `yaml:"memory" doc:"As for an entity."`
}

func (s *Space) preset() { s.Memory = defaultMemory() }

func checkLoom(s *section, l Loom) {
	checkModels(s, "loom.model", l.Model)
	checkModels(s, "loom.embeddings", l.Embeddings)
	if all := l.Embedders(); slices.ContainsFunc(all, func(m Model) bool { return m.Name != all.Name() }) {
		s.fail("loom.embeddings", "the vectors of two models cannot be compared; list only endpoints of one")
	}
	if len(l.Spaces) > maxSpaces {
		s.fail("loom.spaces", "a host declares at most %d; merge some", maxSpaces)
		return
	}
	for i, space := range l.Spaces {
		key := item("loom.spaces", i)
		s.check(key+".name", ident.CheckName(space.Name))
		if slices.ContainsFunc(l.Spaces[:i], func(other Space) bool { return other.Name == space.Name }) {
			s.fail(key+".name", "there is already a space %q; rename one", space.Name)
		}
		if space.Memory.PrivateInContext {
			s.fail(key+".memory.private_in_context", "a space holds nothing private; remove this key")
		}
	}
}
