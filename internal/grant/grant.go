// Package grant decides who may do what. A role is a fixed list of grants and an
// entity has the list in its spec, so there is one check for everyone.
package grant

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/ident"
)

// Verb is a kind of action. Its target is an entity, a person, a space, a topic, a queue or a tool.
type Verb string

// The verbs that a spec may grant.
const (
	MemoryRead  Verb = "memory.read"
	MemoryWrite Verb = "memory.write"
	SpaceRead   Verb = "space.read"
	SpaceWrite  Verb = "space.write"
	Inbox       Verb = "inbox"
	Mail        Verb = "mail"
	TopicRead   Verb = "topic.read"
	TopicPost   Verb = "topic.post"
	TaskRead    Verb = "task.read"
	TaskAdd     Verb = "task.add"
	TaskClaim   Verb = "task.claim"
	TaskManage  Verb = "task.manage"
	Locks       Verb = "locks"
	Schedules   Verb = "schedules"
	Actions     Verb = "actions"
	Tool        Verb = "tool"
	Improve     Verb = "improve"
	Status      Verb = "status"
	Events      Verb = "events"
	Logs        Verb = "logs"
	Control     Verb = "control"
)

// The verbs that only roles hold.
const (
	MemoryPrivate Verb = "memory.private"
	Approve       Verb = "approve"
	Halt          Verb = "halt"
	Audit         Verb = "audit"
	Shutdown      Verb = "shutdown"
	Reload        Verb = "reload"
	Exec          Verb = "exec"
	Tokens        Verb = "tokens"
	Apply         Verb = "apply"
	Drain         Verb = "drain"
	Fleet         Verb = "fleet"
	Backup        Verb = "backup"
	Alerts        Verb = "alerts"
	Doctor        Verb = "doctor"
)

// Everything is the target of an action that concerns all entities at once.
const Everything = "*"

func grantable() []Verb {
	return []Verb{
		MemoryRead, MemoryWrite, SpaceRead, SpaceWrite, Inbox, Mail, TopicRead, TopicPost,
		TaskRead, TaskAdd, TaskClaim, TaskManage, Locks, Schedules, Actions, Tool, Improve, Status, Events, Logs, Control,
	}
}

// Grant allows a verb on the names that match Target, or on the holder itself
// when Target is empty.
type Grant struct {
	Verb   Verb
	Target string
}

func (g Grant) String() string {
	if g.Target == "" {
		return string(g.Verb)
	}
	return string(g.Verb) + ":" + g.Target
}

// Default returns the grants of an entity whose spec lists none.
func Default() []Grant {
	return []Grant{
		{MemoryRead, ""}, {MemoryWrite, ""}, {Inbox, ""}, {Locks, ""}, {Schedules, ""}, {Actions, ""},
		{Mail, Everything}, {TopicRead, Everything}, {TopicPost, Everything}, {TaskRead, Everything}, {TaskAdd, Everything}, {TaskClaim, Everything},
		{Tool, Everything},
	}
}

// Parse reads one item of a spec's grants: "verb", "verb:pattern" or "default".
func Parse(text string) ([]Grant, error) {
	if text == "default" {
		return Default(), nil
	}
	word, target, targeted := strings.Cut(text, ":")
	verb := Verb(word)
	switch {
	case !slices.Contains(grantable(), verb):
		words := []string{"default"}
		for _, v := range grantable() {
			words = append(words, string(v))
		}
		return nil, fmt.Errorf("%q is not a grant; use one of %s%s", word, strings.Join(words, ", "), ident.Suggest(word, words))
	case !targeted && slices.Contains([]Verb{SpaceRead, SpaceWrite, Mail, TopicRead, TopicPost, TaskRead, TaskAdd, TaskClaim, TaskManage, Tool}, verb):
		return nil, fmt.Errorf(`%q needs a target; write "%s:NAME" or "%s:*"`, word, word, word)
	case targeted && ident.CheckName(strings.ReplaceAll(target, "*", "x")) != nil:
		return nil, fmt.Errorf(`%q is not a target; write a name, in which "*" stands for any text`, target)
	}
	return []Grant{{verb, target}}, nil
}

// Role is the standing of a token's holder.
type Role string

// The roles. People hold the first three.
const (
	Owner    Role = "owner"
	Operator Role = "operator"
	Watcher  Role = "watcher"
	Entity   Role = "entity"
)

// Grants returns what a person in this role may do.
func (r Role) Grants() []Grant {
	var verbs []Verb
	switch r {
	case Owner:
		verbs = append(grantable(), Shutdown, Drain, Approve, Halt, Audit, MemoryPrivate, Reload, Exec, Tokens, Apply, Fleet, Backup, Alerts, Doctor)
	case Operator:
		verbs = append(grantable(), Shutdown, Drain, Approve, Halt, Audit, Alerts, Doctor)
	case Watcher:
		verbs = []Verb{Status}
	case Entity:
	}
	grants := make([]Grant, len(verbs))
	for i, v := range verbs {
		grants[i] = Grant{v, Everything}
	}
	return grants
}

// Holder is an authenticated caller.
type Holder struct {
	Name   string
	Role   Role
	Grants []Grant
	// Ceilings are the grants of the tasks that it has claimed. It may do only what each of them allows too.
	Ceilings [][]Grant
	// Sealed are the entities whose prompts hold private memories. Their output is as private as those.
	Sealed []string `json:"-"`
}

func (h Holder) barred(verb Verb, target string) bool {
	return verb == Logs && slices.Contains(h.Sealed, target) && !h.Has(MemoryPrivate, target)
}

// Has reports whether h may apply verb to target.
func (h Holder) Has(verb Verb, target string) bool {
	if ident.IsSelfCheck(target) {
		return target == h.Name // not even the owner may disturb a host's evidence
	}
	if verb == MemoryPrivate && target == h.Name {
		return true
	}
	return !h.barred(verb, target) && h.allows(h.Grants, verb, target) &&
		!slices.ContainsFunc(h.Ceilings, func(ceiling []Grant) bool { return !h.allows(ceiling, verb, target) })
}

func (h Holder) allows(grants []Grant, verb Verb, target string) bool {
	return slices.ContainsFunc(grants, func(g Grant) bool {
		if g.Verb != verb {
			return false
		}
		if g.Target == "" {
			return target == h.Name
		}
		matched, _ := path.Match(g.Target, target) // Parse admits no malformed pattern
		return matched || g.Target == Everything
	})
}

// Require is [Holder.Has] as an error that names the missing grant.
func (h Holder) Require(verb Verb, target string) error {
	if h.Has(verb, target) {
		return nil
	}
	remedy := "it takes an owner's token"
	switch {
	case ident.IsSelfCheck(target):
		remedy = "that name is the host's own"
	case h.barred(verb, target):
		remedy = "its spec has or had memory.private_in_context, so it takes an owner's token"
	case verb == Approve && h.Role == Entity:
		remedy = "no entity can be given it, so ask a person"
	case h.allows(h.Grants, verb, target):
		remedy = "it has claimed a task that was not given that grant"
	case h.Role == Entity && slices.Contains(grantable(), verb):
		remedy = "add it to the entity's grants"
	case Holder{Grants: Operator.Grants()}.Has(verb, target):
		remedy = "it takes an operator's or owner's token"
	}
	return fault.Denied.Errorf("%s %s lacks the grant %.100q; %s", h.Role, h.Name, Grant{verb, target}, remedy)
}

// Lost reports whether h may no longer do something that it could as former.
func (h Holder) Lost(former Holder) bool {
	return slices.ContainsFunc(former.Grants, func(g Grant) bool { return !slices.Contains(h.Grants, g) }) ||
		slices.ContainsFunc(h.Sealed, func(entity string) bool { return former.Has(Logs, entity) && !h.Has(Logs, entity) })
}
