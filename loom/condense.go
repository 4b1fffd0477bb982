package loom

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/model"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/loom/internal/extract"
	"github.com/rig/rig/loom/internal/words"
)

const (
	// One summary stands for up to this many episodes, or this many bytes of them.
	groupEpisodes = 50
	groupBytes    = 16 << 10
	// modelConfidence is that of a fact which no person has looked at.
	modelConfidence = 0.5
)

// groupOf returns how many of the first episodes go into one summary. It never mixes conversations, or private with open.
func groupOf(episodes []Memory) (n int) {
	for bytes := 0; n < min(len(episodes), groupEpisodes); n++ {
		e := episodes[n]
		if bytes += len(e.Text); n > 0 && (bytes > groupBytes || e.Conversation != episodes[0].Conversation || e.Private != episodes[0].Private) {
			break
		}
	}
	return n
}

// condenser makes the summaries of one step.
type condenser struct {
	*Loom
	entity  string
	patient bool
	done    Consolidated
}

// condensed is the data of the event.
type condensed struct {
	Episodes int    `json:"episodes"`
	Summary  string `json:"id,omitempty"`
	Facts    int    `json:"facts"`
	Model    string `json:"model,omitempty"`
	Reason   string `json:"reason,omitempty"`
	Private  bool   `json:"private"`
}

// condense stores the summary of a group and marks its episodes, as one batch.
func (c *condenser) condense(ctx context.Context, group []Memory) error {
	episodes, err := c.news(ctx, group)
	if err != nil {
		return err
	}
	report := condensed{Episodes: len(group), Private: group[0].Private}
	digest, err := c.digest(ctx, episodes, &report)
	if err != nil {
		return err
	}
	err = c.keep(ctx, group, digest, report)
	if fault.KindOf(err) == fault.OverBudget { // or the same group would come up for ever
		report.Reason = "no summary was kept: " + err.Error()
		err = c.keep(ctx, group, extract.Digest{}, report)
	}
	if store.Tripped(err, "unchanged") { // one was forgotten or corrected meanwhile; the rest come up again
		return nil
	}
	return err
}

// known returns those of some texts' digests that a fact has, or had. A fact that was corrected or rejected counts too.
func (c *condenser) known(ctx context.Context, texts []string) ([]string, error) {
	digests := make([]string, len(texts))
	for i, text := range texts {
		digests[i] = digestOf(text)
	}
	return store.Values[string](ctx, c.store, store.Current,
		store.SQL(`SELECT digest FROM memories INDEXED BY memories_by_digest WHERE entity = ? AND digest != '' AND`, c.entity).Join(store.Among("digest", digests)))
}

// news returns the episodes without the sentences that only repeat a fact, which is what an agent does with one that it recalls.
func (c *condenser) news(ctx context.Context, group []Memory) ([]extract.Episode, error) {
	episodes, sentences := make([]extract.Episode, len(group)), make([][]string, len(group))
	for i, m := range group {
		episodes[i] = extract.Episode{At: m.At, Author: m.Author, Text: strings.ReplaceAll(m.Text, contextMarker, "")}
		sentences[i] = episodes[i].Sentences()
	}
	known, err := c.known(ctx, slices.Concat(sentences...))
	for i, all := range sentences {
		if fresh := slices.DeleteFunc(slices.Clone(all), func(s string) bool { return slices.Contains(known, digestOf(s)) }); len(fresh) < len(all) {
			episodes[i].Text = strings.Join(fresh, "\n")
		}
	}
	return episodes, err
}

// digest asks the model, if there is one and it has not failed in this step, and otherwise makes an extract.
func (c *condenser) digest(ctx context.Context, episodes []extract.Episode, report *condensed) (extract.Digest, error) {
	fallback := extract.Summary(episodes)
	if configured := c.directory.Loom().Summarisers(); configured != nil && c.done.Notice == "" && fallback.Summary != "" {
		reply, used, err := c.models(configured).Chat(ctx, extract.Instructions, extract.Prompt(episodes))
		if model.Refused(err) { // as for a group that is too long for it, which waiting would not cure
			report.Reason = err.Error()
		} else if err != nil && (c.patient || ctx.Err() != nil) {
			return fallback, err
		} else if err != nil {
			c.done.Notice = err.Error()
		} else if digest, err := extract.Read(reply, episodes); err != nil {
			report.Reason = err.Error() // it would give the same again, so this does not wait
		} else {
			report.Model = used.Name
			return digest, nil
		}
	}
	report.Reason += c.done.Notice
	return fallback, nil
}

func (c *condenser) keep(ctx context.Context, group []Memory, digest extract.Digest, report condensed) error {
	seqs := make([]int64, len(group))
	for i, m := range group {
		seqs[i] = m.seq
	}
	among := store.Among("seq", seqs)
	kept, err := change(ctx, c.Loom, c.entity, store.Operation{}, false, func(room room) (condensed, []store.Statement, error) {
		made, err := c.products(ctx, group, digest, report.Model, room)
		statements := []store.Statement{
			store.Expect("counter", turnCounter, c.turn.epoch),
			store.GuardThat("unchanged", store.SQL(`(SELECT count(*) = ? FROM memories WHERE shelf IN ('episodic', 'backlog') AND NOT condensed AND private = ? AND`,
				len(group), report.Private).Join(among).Append(`)`)),
		}
		report := report
		for _, m := range made {
			if statements = append(statements, m.insert()...); m.Tier == Summary {
				report.Summary = m.ID
			} else if report.Facts++; m.State == Proposed {
				statements = append(statements, m.event(ctx, event.MemoryProposed))
			}
		}
		statements = append(statements,
			store.SQL(`DELETE FROM memories WHERE state = 'evicted' AND`).Join(among), store.SQL(`UPDATE memories SET condensed = 1 WHERE`).Join(among),
			journal.New(ctx, event.MemoryCondensed, c.entity, report).Statement())
		if len(made) > 0 {
			statements = append(statements, room.after(ctx, made...)...)
		}
		return report, statements, err
	})
	if err == nil {
		c.done.Episodes, c.done.Summaries, c.done.Facts = c.done.Episodes+kept.Episodes, c.done.Summaries+bit(kept.Summary != ""), c.done.Facts+kept.Facts
	}
	return err
}

// products returns the memories that a digest comes to: the facts that are new, and then the summary. by is the model, if one wrote it.
func (c *condenser) products(ctx context.Context, group []Memory, digest extract.Digest, by string, room room) (made []Memory, err error) {
	if digest.Summary == "" {
		return nil, nil
	}
	var facts []Memory
	var texts []string
	for _, f := range digest.Facts {
		var cited []Memory
		for _, i := range f.Episodes {
			cited = append(cited, group[i])
		}
		m := c.derive(Semantic, f.Text, cited)
		if m.Confidence, m.Importance = new(modelConfidence), new(usualImportance); room.budgets.Promotion != configs.Auto {
			m.State, m.CurrentFrom = Proposed, time.Time{}
		}
		facts, texts = append(facts, m), append(texts, m.Text)
	}
	known, err := c.known(ctx, texts)
	for _, m := range facts {
		if !slices.Contains(known, m.digest()) && m.checkFits(room.budgets, room.now) == nil {
			made, known = append(made, m), append(known, m.digest())
		}
	}
	summary := c.derive(Summary, digest.Summary, group)
	// Redaction can join lines, and then it is no longer known which is whose.
	if summary.Author = words.Head(by, maxLabel); strings.Count(summary.Text, "\n")+1 == len(digest.Lines) {
		var quoted []string
		for _, i := range digest.Lines {
			quoted = append(quoted, group[i].ID)
		}
		summary.Author, summary.Sources = extractAuthor, union(quoted, summary.Sources)
	}
	return append(made, summary), cmp.Or(err, summary.checkFits(room.budgets, room.now))
}

// derive returns a memory that cites some episodes, which are in order of time.
func (c *condenser) derive(tier Tier, text string, episodes []Memory) Memory {
	last := episodes[len(episodes)-1]
	m := c.newMemory(Draft{Entity: c.entity, Tier: tier, Text: text, Conversation: last.Conversation, At: last.At, Private: last.Private, Importance: new(0.0)})
	for _, e := range episodes {
		m.Sources, m.Tags, *m.Importance = append(m.Sources, e.ID), union(m.Tags, e.Tags), max(*m.Importance, *e.Importance)
	}
	m.Tags = m.Tags[:min(len(m.Tags), maxTags)]
	m.redact(c.directory.Secrets(c.entity))
	return m
}
