package loom

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"math"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/loom/internal/words"
)

// How much of the distance to certainty a fact's confidence gains.
const (
	gainByRecall    = 0.05
	gainByRestating = 0.2
)

// confidenceAt returns what is left of a fact's confidence. What is stored is that of its last use.
func (m Memory) confidenceAt(now time.Time, halfLife configs.Duration) *float64 {
	idle := now.Sub(cmp.Or(m.UsedAt, m.CreatedAt))
	if m.Confidence == nil || m.Pinned || halfLife == 0 || idle <= 0 {
		return m.Confidence
	}
	return new(math.Round(1000**m.Confidence*math.Exp2(-idle.Seconds()/halfLife.Duration().Seconds())) / 1000)
}

func grown(confidence *float64, gain float64) *float64 {
	if confidence == nil {
		return nil
	}
	return new(math.Ceil(1000*(*confidence+gain*(1-*confidence))-1e-6) / 1000)
}

// digest is the same for facts whose texts differ only in case and spacing. Other memories have none.
func (d Draft) digest() string {
	if d.Tier != Semantic {
		return ""
	}
	return digestOf(d.Text)
}

func digestOf(text string) string {
	sum := sha256.Sum256([]byte(words.Canonical(text)))
	return hex.EncodeToString(sum[:12])
}

// twins is the condition for the current facts that say what m says. Two keys are two facts, whatever their
// texts: "blue" may be the colour of two things. A private fact is no twin of an open one, but under its own key.
func twins(caller grant.Holder, m Memory) store.Statement {
	return store.SQL(`digest = ? AND digest != '' AND +entity = ? AND state = 'current' AND (? = '' OR key IN ('', ?)) AND (? AND private AND key = ? OR private =`,
		m.digest(), m.Entity, m.Key, m.Key, m.Key != "" && caller.Has(grant.MemoryPrivate, m.Entity), m.Key).Join(m.privacy()).Append(`)`)
}

func (l *Loom) twin(ctx context.Context, caller grant.Holder, m Memory) (Memory, bool, error) {
	twin, found, err := l.first(ctx, twins(caller, m).Append(`ORDER BY key = ? DESC`, m.Key))
	if found && err == nil {
		err = requireFor(caller, grant.MemoryWrite, twin.Entity, twin.Private)
	}
	return twin, found, err
}

func noTwin(guard string, caller grant.Holder, m Memory) store.Statement {
	return store.GuardThat(guard, store.SQL(`NOT EXISTS (SELECT 1 FROM memories WHERE`).Join(twins(caller, m)).Append(`)`))
}

// gains reports whether stating a fact again adds something to it, so that it needs a new version.
func (m Memory) gains(d Draft) bool {
	return d.Pinned && !m.Pinned || d.Key != "" && m.Key == "" || len(union(m.Tags, d.Tags)) > len(union(m.Tags, nil)) ||
		len(m.Sources) < maxSources && len(union(append(m.Sources, m.ID), d.Sources)) > len(union(append(m.Sources, m.ID), nil)) ||
		d.Importance != nil && *thousandths(d.Importance) > *thousandths(m.Importance)
}

// merged returns next, which was made from d, as the version that follows m.
func (m Memory) merged(next Memory, d Draft) Memory {
	next.Supersedes, next.Key, next.Pinned, next.Uses = m.ID, cmp.Or(d.Key, m.Key), m.Pinned || d.Pinned, m.Uses+1
	next.Tags, next.Sources, next.Origins = union(m.Tags, d.Tags), union(m.Sources, d.Sources), m.Origins
	next.Importance, next.Confidence = new(max(*m.Importance, *cmp.Or(d.Importance, m.Importance))), cmp.Or(d.Confidence, m.Confidence)
	next.Sources = next.Sources[:min(len(next.Sources), maxSources)]
	return next
}

// restate returns the statements by which a known fact gains from being stated again.
func (l *Loom) restate(ctx context.Context, twin Memory, w write) []store.Statement {
	now := l.now()
	confidence := cmp.Or(w.Confidence, grown(l.present(twin).Confidence, gainByRestating))
	return []store.Statement{
		store.SQL(`UPDATE memories SET uses = uses + 1, used_at = ?, confidence = ?, at = max(at, ?) WHERE id = ? AND state = 'current'`,
			now, thousandths(confidence), w.completed(now).At, twin.ID),
		store.Changed(raced), twin.event(ctx, event.MemoryRestated),
	}
}
