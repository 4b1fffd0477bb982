// Package event lists the types of journal event, so that a bridge rule or a
// filter that can never match is refused rather than left silent.
package event

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rig/rig/internal/ident"
)

// Type names what happened.
type Type string

// The types. docs/events.md describes the data of each.
const (
	EntityStarted       Type = "entity.started"
	EntityAdopted       Type = "entity.adopted"
	EntityExited        Type = "entity.exited"
	EntityWedged        Type = "entity.wedged"
	EntityCooling       Type = "entity.cooling"
	EntityQuarantined   Type = "entity.quarantined"
	EntityRecovered     Type = "entity.recovered"
	EntityOutputDropped Type = "entity.output_dropped"
	EntityCommanded     Type = "entity.commanded"
	EntityHeld          Type = "entity.held"
	EntityPlaced        Type = "entity.placed"
	EntityReleased      Type = "entity.released"

	JobStepped       Type = "job.stepped"
	JobSettled       Type = "job.settled"
	AccountHeld      Type = "account.held"
	AccountResumed   Type = "account.resumed"
	AccountRecovered Type = "account.recovered"

	SpecApplied  Type = "spec.applied"
	SpecRemoved  Type = "spec.removed"
	SpecConflict Type = "spec.conflict"

	CapabilityProven Type = "capability.proven"
	CapabilityLost   Type = "capability.lost"

	MemoryWritten   Type = "memory.written"
	MemoryRestated  Type = "memory.restated"
	MemoryImported  Type = "memory.imported"
	MemoryForgotten Type = "memory.forgotten"
	MemoryUndone    Type = "memory.undone"
	MemoryErased    Type = "memory.erased"
	MemoryEvicted   Type = "memory.evicted"
	MemoryCondensed Type = "memory.condensed"
	MemoryProposed  Type = "memory.proposed"
	MemoryAccepted  Type = "memory.accepted"
	MemoryRejected  Type = "memory.rejected"
	MemoryEmbedding Type = "memory.embedding"
	MemorySetAside  Type = "memory.set_aside"

	MessageSent         Type = "message.sent"
	MessageDelivered    Type = "message.delivered"
	MessageAcknowledged Type = "message.acknowledged"
	MessageReleased     Type = "message.released"
	MessageDead         Type = "message.dead"
	MessageRequeued     Type = "message.requeued"
	MessageDiscarded    Type = "message.discarded"
	TopicPosted         Type = "topic.posted"

	MessageExpired    Type = "message.expired"
	MessageLooped     Type = "message.looped"
	TopicSubscribed   Type = "topic.subscribed"
	TopicUnsubscribed Type = "topic.unsubscribed"
	AttachmentStored  Type = "attachment.stored"

	TaskCreated      Type = "task.created"
	TaskBlocked      Type = "task.blocked"
	TaskOpen         Type = "task.open"
	TaskClaimed      Type = "task.claimed"
	TaskCheckpointed Type = "task.checkpointed"
	TaskReview       Type = "task.review"
	TaskDone         Type = "task.done"
	TaskFailed       Type = "task.failed"
	TaskCancelled    Type = "task.cancelled"

	LockAcquired Type = "lock.acquired"
	LockReleased Type = "lock.released"

	ScheduleSet       Type = "schedule.set"
	ScheduleRemoved   Type = "schedule.removed"
	ScheduleFired     Type = "schedule.fired"
	ScheduleSkipped   Type = "schedule.skipped"
	ScheduleFailing   Type = "schedule.failing"
	ScheduleRecovered Type = "schedule.recovered"

	ApprovalProposed Type = "approval.proposed"
	ApprovalApproved Type = "approval.approved"
	ApprovalDenied   Type = "approval.denied"
	ApprovalRevoked  Type = "approval.revoked"
	ApprovalExpired  Type = "approval.expired"
	ApprovalRedeemed Type = "approval.redeemed"

	EffectIntended Type = "effect.intended"
	EffectDone     Type = "effect.done"
	EffectFailed   Type = "effect.failed"
	EffectUnknown  Type = "effect.unknown"

	PlanApplied    Type = "plan.applied"
	PlanFailed     Type = "plan.failed"
	PlanStuck      Type = "plan.stuck"
	PlanRecalled   Type = "plan.recalled"
	PlanRolledBack Type = "plan.rolled_back"

	VersionProposed   Type = "version.proposed"
	VersionEvaluated  Type = "version.evaluated"
	VersionActivated  Type = "version.activated"
	VersionRolledBack Type = "version.rolled_back"

	BudgetReserved Type = "budget.reserved"
	BudgetSettled  Type = "budget.settled"
	BudgetRefunded Type = "budget.refunded"

	TokenCreated Type = "token.created"
	TokenRevoked Type = "token.revoked"

	AlertFired        Type = "alert.fired"
	AlertResolved     Type = "alert.resolved"
	AlertAcknowledged Type = "alert.acknowledged"
	AlertSilenced     Type = "alert.silenced"
	AlertUnsilenced   Type = "alert.unsilenced"
	AlertUndelivered  Type = "alert.undelivered"

	BackupMade     Type = "backup.made"
	BackupFailed   Type = "backup.failed"
	BackupRestored Type = "backup.restored"

	ConsoleSignedIn Type = "console.signed_in"
	TelegramRefused Type = "telegram.refused"

	ConfigReloaded Type = "config.reloaded"
	ConfigRejected Type = "config.rejected"

	HostStarted        Type = "host.started"
	HostStopped        Type = "host.stopped"
	HostDiskFull       Type = "host.disk_full"
	HostDiskRecovered  Type = "host.disk_recovered"
	HostStoreLost      Type = "host.store_lost"
	HostStoreRecovered Type = "host.store_recovered"

	FleetHalted        Type = "fleet.halted"
	FleetResumed       Type = "fleet.resumed"
	FleetJoined        Type = "fleet.joined"
	FleetInvited       Type = "fleet.invited"
	FleetDrained       Type = "fleet.drained"
	FleetUndrained     Type = "fleet.undrained"
	FleetLeft          Type = "fleet.left"
	FleetHostLost      Type = "fleet.host_lost"
	FleetHostBack      Type = "fleet.host_back"
	FleetClockSkewed   Type = "fleet.clock_skewed"
	FleetSecretRotated Type = "fleet.secret_rotated"

	// HostPing is what a host sends across the bridge to prove it. No list shows
	// it, and no pattern matches it.
	HostPing Type = "ping"
)

// Types returns every type that users can see.
func Types() []Type {
	return []Type{
		EntityStarted, EntityAdopted, EntityExited, EntityWedged, EntityCooling, EntityQuarantined, EntityRecovered,
		EntityOutputDropped, EntityCommanded, EntityHeld, EntityPlaced, EntityReleased,
		JobStepped, JobSettled, AccountHeld, AccountResumed, AccountRecovered, SpecApplied, SpecRemoved, SpecConflict,
		CapabilityProven, CapabilityLost, MemoryWritten, MemoryRestated, MemoryImported, MemoryForgotten, MemoryUndone, MemoryErased,
		MemoryEvicted, MemoryCondensed, MemoryProposed, MemoryAccepted, MemoryRejected, MemoryEmbedding, MemorySetAside,
		MessageSent, MessageDelivered, MessageAcknowledged, MessageReleased, MessageDead, MessageRequeued,
		MessageDiscarded, TopicPosted, TokenCreated, TokenRevoked, ConfigReloaded, ConfigRejected,
		MessageExpired, MessageLooped, TopicSubscribed, TopicUnsubscribed, AttachmentStored,
		TaskCreated, TaskBlocked, TaskOpen, TaskClaimed, TaskCheckpointed, TaskReview, TaskDone, TaskFailed, TaskCancelled,
		LockAcquired, LockReleased,
		ScheduleSet, ScheduleRemoved, ScheduleFired, ScheduleSkipped, ScheduleFailing, ScheduleRecovered,
		ApprovalProposed, ApprovalApproved, ApprovalDenied, ApprovalRevoked, ApprovalExpired, ApprovalRedeemed,
		EffectIntended, EffectDone, EffectFailed, EffectUnknown,
		PlanApplied, PlanFailed, PlanStuck, PlanRecalled, PlanRolledBack,
		VersionProposed, VersionEvaluated, VersionActivated, VersionRolledBack,
		BudgetReserved, BudgetSettled, BudgetRefunded,
		FleetHalted, FleetResumed,
		AlertFired, AlertResolved, AlertAcknowledged, AlertSilenced, AlertUnsilenced, AlertUndelivered,
		BackupMade, BackupFailed, BackupRestored, ConsoleSignedIn, TelegramRefused,
		HostStarted, HostStopped, HostDiskFull, HostDiskRecovered, HostStoreLost, HostStoreRecovered,
		FleetJoined, FleetInvited, FleetDrained, FleetUndrained, FleetLeft, FleetHostLost, FleetHostBack, FleetClockSkewed, FleetSecretRotated,
	}
}

// Matching returns the types that a pattern such as "capability.*" selects.
func Matching(pattern string) ([]Type, error) {
	matches := slices.DeleteFunc(Types(), func(t Type) bool {
		ok, _ := path.Match(pattern, string(t)) // a malformed pattern matches nothing
		return !ok
	})
	if len(matches) > 0 {
		return matches, nil
	}
	var names, groups []string
	for _, t := range Types() {
		group, _, _ := strings.Cut(string(t), ".")
		names, groups = append(names, string(t)), append(groups, group+".*")
	}
	remedy := ident.Suggest(pattern, names)
	if remedy == "" {
		remedy = "; try one of " + strings.Join(slices.Compact(slices.Sorted(slices.Values(groups))), ", ")
	}
	return nil, fmt.Errorf("%.80q matches no type of event%s", pattern, remedy)
}
