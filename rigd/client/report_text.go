package client

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rig/rig/internal/term"
	"github.com/rig/rig/internal/unit"
)

const (
	maxReportText = 4000 // bytes, so that it is one message in a chat
	maxListed     = 5    // lines under a heading
	notCounted    = "unknown"
)

// Text returns the report for people: plain text of at most 4,000 bytes, without columns or control characters.
// What needs a person comes first.
func (r Report) Text() string {
	done, spent, waiting := notCounted, notCounted, notCounted
	if w := r.Total.Work; w != nil {
		done, spent, waiting = cmp.Or(w.done().String(), "nothing"), cmp.Or(w.spent(), "nothing"), cmp.Or(w.waiting().String(), "nothing")
	}
	failed := cmp.Or(r.Total.failures().String(), "none")
	if r.Total.Work == nil {
		failed += " on the hosts; those of jobs, tasks and mail are " + notCounted
	}
	lines := []string{
		fmt.Sprintf("Rig report: %s up to %s", unit.Duration(r.Until.Sub(r.Since)), r.Until.UTC().Format("2006-01-02 15:04 UTC")),
		"Done: " + done, "Failures: " + failed, "Spend: " + spent, "Waiting: " + waiting,
	}
	w := cmp.Or(r.Total.Work, &Work{})
	lines = slices.Concat(lines,
		section("Not counted", r.Gaps, 0),
		section("Approvals", r.questions(r.Approvals), w.PendingApprovals),
		section("Unknown effects", r.questions(r.Effects), w.UnknownEffects),
		section("Most failures", r.ranked(func(a, b Tally) int { return cmp.Compare(a.failures().sum(), b.failures().sum()) },
			func(t Tally) string { return t.failures().String() }), 0),
		section("Most spend and work", r.ranked(byEffort, Tally.effort), 0))

	var text strings.Builder
	for _, line := range lines {
		if line = term.Line(line) + "\n"; text.Len()+len(line) > maxReportText-len("…\n") {
			return text.String() + "…\n"
		}
		text.WriteString(line)
	}
	return text.String()
}

// section lists the first items, and says how many it leaves out. total is given if the items are not all there are.
func section(heading string, items []string, total int64) []string {
	if len(items) == 0 {
		return nil
	}
	lines, shown := []string{"", heading + ":"}, items[:min(len(items), maxListed)]
	for _, item := range shown {
		lines = append(lines, "- "+item)
	}
	if more := max(total, int64(len(items))) - int64(len(shown)); more > 0 {
		lines = append(lines, fmt.Sprintf("- and %d more", more))
	}
	return lines
}

func (r Report) questions(all []Question) (lines []string) {
	for _, q := range all {
		lines = append(lines, fmt.Sprintf("%s: %.40q for %s, %s", q.Entity, q.About, unit.Duration(r.Until.Sub(q.Since)), q.ID))
	}
	return lines
}

// ranked describes the entities of which there is something to say, the greatest first.
func (r Report) ranked(compare func(a, b Tally) int, describe func(Tally) string) (lines []string) {
	for _, t := range slices.SortedStableFunc(slices.Values(r.Entities), func(a, b Tally) int { return compare(b, a) }) {
		if text := describe(t); text != "" {
			lines = append(lines, cmp.Or(t.Name, "(hosts)")+": "+text)
		}
	}
	return lines
}

func byEffort(a, b Tally) int {
	x, y := cmp.Or(a.Work, &Work{}), cmp.Or(b.Work, &Work{})
	usd := func(w *Work) float64 { return *cmp.Or(w.Spend.KnownUSD, new(0.0)) + w.Settled["usd"] }
	return cmp.Or(cmp.Compare(usd(x), usd(y)), cmp.Compare(x.done().sum(), y.done().sum()))
}

func (t Tally) effort() string {
	w := cmp.Or(t.Work, &Work{})
	return strings.Trim(w.done().String()+"; "+w.spent(), "; ")
}

func (t Tally) failures() amounts {
	w, i := cmp.Or(t.Work, &Work{}), t.Incidents
	return amounts{
		{w.FailedJobs, "failed job", "failed jobs"}, {w.RefusedJobs, "refused job", "refused jobs"},
		{w.FailedTasks, "failed task", "failed tasks"}, {w.DeadLetters, "dead letter", "dead letters"},
		{i.Crashes, "crash", "crashes"}, {i.Wedges, "wedge", "wedges"},
		{i.Quarantines, "quarantine", "quarantines"}, {i.LostCapabilities, "lost capability", "lost capabilities"},
	}
}

func (w *Work) done() amounts {
	return amounts{{w.Jobs, "job", "jobs"}, {w.Tasks, "task", "tasks"}, {w.Mail, "message", "messages"}, {w.Schedules, "schedule fired", "schedules fired"}}
}

func (w *Work) waiting() amounts {
	return amounts{{w.PendingApprovals, "approval", "approvals"}, {w.UnknownEffects, "unknown effect", "unknown effects"}}
}

func (w *Work) spent() string {
	var parts []string
	if usd := w.Spend.KnownUSD; usd != nil && *usd > 0 && *usd < 0.01 {
		parts = append(parts, "$"+strconv.FormatFloat(*usd, 'f', -1, 64))
	} else if usd != nil {
		parts = append(parts, fmt.Sprintf("$%.2f", *usd))
	}
	if w.Spend.Unpriced > 0 {
		parts = append(parts, amounts{{w.Spend.Unpriced, "run of unknown cost", "runs of unknown cost"}}.String())
	}
	units := slices.Sorted(maps.Keys(w.Settled))
	for _, name := range units[:min(len(units), maxListed)] {
		parts = append(parts, strconv.FormatFloat(w.Settled[name], 'f', -1, 64)+" "+name+" from budgets")
	}
	if len(units) > maxListed {
		parts = append(parts, "other units")
	}
	return strings.Join(parts, " + ")
}

// amounts are numbers with their nouns. Those that are zero go unsaid.
type amounts []struct {
	n            int64
	one, several string
}

func (all amounts) sum() (n int64) {
	for _, a := range all {
		n += a.n
	}
	return n
}

func (all amounts) String() string {
	var parts []string
	for _, a := range all {
		if a.n == 1 {
			parts = append(parts, "1 "+a.one)
		} else if a.n > 1 {
			parts = append(parts, fmt.Sprint(a.n, " ", a.several))
		}
	}
	return strings.Join(parts, ", ")
}
