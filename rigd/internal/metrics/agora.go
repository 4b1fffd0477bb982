package metrics

import (
	"time"

	"github.com/rig/rig/internal/grant"
)

// In these, an error leaves the gauges out, and the agora capability shows the failure.

func everyone() grant.Holder { return grant.Holder{Grants: grant.Owner.Grants()} }

func waited(since time.Time) float64 {
	if since.IsZero() {
		return 0
	}
	return max(time.Since(since).Seconds(), 0)
}

func (s Sources) waiting(out scrape) {
	mail := out.gauge("rig_inbox_messages", "Mail that is delayed, queued or delivered, and not yet acknowledged.", "entity")
	dead := out.gauge("rig_inbox_dead_letters", "Mail that ran out of attempts.", "entity")
	pending := out.gauge("rig_approvals_pending", "Approvals that wait for a person.", "entity")
	unknown := out.gauge("rig_effects_unknown", "Effects that may or may not have happened.", "entity")
	mailAge := out.gauge("rig_inbox_oldest_age_seconds", "How long the oldest mail that is not acknowledged has waited. 0 if there is none.", "entity")
	pendingAge := out.gauge("rig_approvals_oldest_age_seconds", "How long the oldest pending approval has waited. 0 if there is none.", "entity")
	depths, _ := s.Agora.Depths(out.ctx)
	for _, d := range depths {
		if s.Fleet.Reports(d.Name) {
			mail(float64(d.Open), d.Name)
			dead(float64(d.Dead), d.Name)
			pending(float64(d.Pending), d.Name)
			unknown(float64(d.Unknown), d.Name)
			pendingAge(waited(d.PendingSince), d.Name)
			if _, err := s.Roster.Spec(d.Name); err == nil { // a person need not read every reply
				mailAge(waited(d.MailSince), d.Name)
			}
		}
	}
}

func (s Sources) queues(out scrape) {
	if !s.Fleet.Steward() {
		return
	}
	tasks := out.gauge("rig_tasks", "Unfinished tasks. Absent for a queue that has none.", "queue", "state")
	queues, _ := s.Agora.Queues(out.ctx, everyone())
	for _, q := range queues {
		for state, n := range map[string]int64{"blocked": q.Blocked, "open": q.Open, "claimed": q.Claimed, "review": q.Review} {
			tasks(float64(n), q.Name, state)
		}
	}
	age := out.gauge("rig_tasks_oldest_age_seconds", "How long the oldest open task has waited to be claimed. Absent for a queue that has none.", "queue")
	backlogs, _ := s.Agora.Backlogs(out.ctx)
	for _, b := range backlogs {
		age(waited(b.Since), b.Queue)
	}
	if bytes, err := s.Agora.AttachedBytes(out.ctx); err == nil {
		out.gauge("rig_attachment_bytes", "What attachments count against agora.attachments.")(float64(bytes))
	}
}

func (s Sources) budgets(out scrape) {
	used := out.gauge("rig_budget_used", "What is reserved or spent of a budget in its present period.", "entity", "unit", "per")
	limit := out.gauge("rig_budget_limit", "What may be.", "entity", "unit", "per")
	budgets, _ := s.Agora.Budgets(out.ctx, everyone(), "")
	for _, b := range budgets {
		if s.Fleet.Reports(b.Entity) {
			used(b.Used.Float(), b.Entity, b.Unit, b.Per)
			limit(b.Limit.Float(), b.Entity, b.Unit, b.Per)
		}
	}
}

func (s Sources) schedules(out scrape) {
	failures := out.gauge("rig_schedule_failures", "A schedule's failures in a row.", "entity", "schedule")
	schedules, _ := s.Agora.Schedules(out.ctx, everyone(), "")
	for _, schedule := range schedules {
		if s.Fleet.Reports(schedule.Entity) && len(schedule.Next) > 0 {
			failures(float64(schedule.Failures), schedule.Entity, schedule.Name)
		}
	}
}

func (s Sources) halts(out scrape) {
	out.gauge("rig_fleet_halted", "1 while this host knows of a halt of the whole fleet.")(bit(s.Fleet.Halts()[grant.Everything].Halted))
}
