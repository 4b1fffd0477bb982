package alert

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/rigd/client"
)

const (
	maxSilences = 200 // in force, and as many that have ended
	maxSilence  = 30 * 24 * time.Hour
	maxReason   = 500
	// endedKept is how long a silence that has ended is remembered, so that a copy cannot bring it back.
	endedKept = 24 * time.Hour
)

// Kinds returns every kind of symptom.
func Kinds() []string {
	return append([]string{
		client.Unreachable, client.HostDown, client.NoQuorum, "host_stuck", "disk_low", "capability_down", "not_configured", "wedged", "quarantined", "held", "not_starting",
	}, storedKinds()...)
}

// storedKinds returns those that are read from the shared store.
func storedKinds() []string {
	return []string{"mail_waiting", "task_waiting", "approval_waiting", "dead_letters", "effect_unknown", "schedule_failing"}
}

// Acknowledge stops the repeats of some alerts, or of all, and returns those. It is an error only if none of those named still fires.
func (b *Book) Acknowledge(ids []string, by string, now time.Time) ([]client.Alert, error) {
	all := slices.DeleteFunc(b.Firing(now), func(a client.Alert) bool { return len(ids) > 0 && !slices.Contains(ids, a.ID) })
	if len(all) == 0 && len(ids) > 0 {
		return nil, fault.NotFound.Errorf(`no alert %.80q fires now; it may be over, and "rigctl alerts" lists the others`, strings.Join(ids, ", "))
	}
	for i, a := range all {
		all[i].AcknowledgedBy = cmp.Or(a.AcknowledgedBy, by)
		b.Entries[a.ID].AcknowledgedBy = all[i].AcknowledgedBy
	}
	return all, nil
}

// Silence keeps the alerts that match from being sent, for a time.
func (b *Book) Silence(s client.NewSilence, by string, now time.Time) (client.Silence, error) {
	if err := checkSilence(s); err != nil {
		return client.Silence{}, err
	} else if len(b.InForce(now)) >= maxSilences {
		return client.Silence{}, fault.Conflict.Errorf("there are %d silences, which is the limit; end some, or use a pattern", maxSilences)
	}
	silence := client.Silence{NewSilence: s, ID: ident.New(), Actor: by, Until: now.Add(time.Duration(s.For)).UTC().Truncate(time.Millisecond)}
	b.keep(silence)
	return silence, nil
}

func checkSilence(s client.NewSilence) error {
	if s.For <= 0 || time.Duration(s.For) > maxSilence {
		return fault.Invalid.Errorf("a silence has to end; give a time of at most 30d, as in 2h")
	}
	for _, pattern := range []string{s.Host, s.Entity, s.Subject, s.Kind} {
		if pattern != "" && ident.CheckName(strings.ReplaceAll(pattern, "*", "x")) != nil {
			return fault.Invalid.Errorf(`%.80q can match nothing; write a name, in which "*" stands for any text`, pattern)
		}
	}
	if !slices.ContainsFunc(Kinds(), func(kind string) bool { return matches(s.Kind, kind) }) {
		return fault.Invalid.Errorf("%q is no kind of alert%s", s.Kind, cmp.Or(ident.Suggest(s.Kind, Kinds()), "; use one of "+strings.Join(Kinds(), ", ")))
	}
	return ident.CheckText("reason", s.Reason, maxReason)
}

// Unsilence ends a silence now.
func (b *Book) Unsilence(id string, now time.Time) (client.Silence, error) {
	for _, s := range b.InForce(now) {
		if s.ID == id {
			s.Until = now.UTC().Truncate(time.Millisecond)
			b.keep(s)
			return s, nil
		}
	}
	return client.Silence{}, fault.NotFound.Errorf(`no silence %.80q is in force; "rigctl alerts" lists those that are`, id)
}

// keep adds a silence. Of two copies of one, that which ends first counts.
func (b *Book) keep(s client.Silence) {
	if i := slices.IndexFunc(b.Silences, func(own client.Silence) bool { return own.ID == s.ID }); i < 0 {
		b.Silences = append(b.Silences, s)
	} else if s.Until.Before(b.Silences[i].Until) {
		b.Silences[i] = s
	}
	slices.SortFunc(b.Silences, func(a, b client.Silence) int { return cmp.Or(b.Until.Compare(a.Until), cmp.Compare(a.ID, b.ID)) })
	b.Silences = b.Silences[:min(len(b.Silences), 2*maxSilences)]
}

// Heed takes over the silences of another book, and its acknowledgements if that one is sending, and so is up to date.
func (b *Book) Heed(other client.Alerts) {
	for _, s := range other.Silences {
		b.keep(s)
	}
	for _, a := range other.Alerts {
		if e := b.Entries[a.ID]; e != nil && other.Sender != "" {
			e.AcknowledgedBy = cmp.Or(e.AcknowledgedBy, a.AcknowledgedBy)
		}
	}
}

// InForce returns the silences that have not ended.
func (b *Book) InForce(now time.Time) []client.Silence {
	return slices.DeleteFunc(append([]client.Silence{}, b.Silences...), func(s client.Silence) bool { return !s.Until.After(now) })
}

func (b *Book) silencer(s client.Symptom, now time.Time) string {
	for _, silence := range b.Silences {
		if silence.Until.After(now) && matches(silence.Kind, s.Kind) && matches(silence.Host, s.Host) && matches(silence.Entity, s.Entity) && matches(silence.Subject, s.Subject) {
			return silence.ID
		}
	}
	return ""
}

func matches(pattern, name string) bool {
	matched, _ := path.Match(pattern, name) // a pattern is a name with stars, and so well formed
	return matched && name != "" || pattern == ""
}
