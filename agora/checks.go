package agora

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/unit"
)

// Limits that several kinds of request share.
const (
	maxBody     = 1 << 20
	maxLabel    = 256 // a thread, an operation id, a title
	maxID       = 64
	maxReason   = 2 << 10
	maxPriority = 1000
	maxWait     = 5 * time.Minute

	day         = 24 * time.Hour
	maxAhead    = 366 * day
	defaultTerm = 5 * time.Minute // of a claim or a lock
	minTerm     = 100 * time.Millisecond
	maxTerm     = day
)

func checkWait(wait time.Duration) error {
	if wait > maxWait {
		return fault.Invalid.Errorf("wait is %s; the limit is %s, so ask again after that", unit.Duration(wait), unit.Duration(maxWait))
	}
	return nil
}

// checkSpan refuses a length of time that was given, and is out of range.
func checkSpan(field string, d, least, most time.Duration) error {
	if d != 0 && (d < least || d > most) {
		return fault.Invalid.Errorf("%s is %s; give from %s to %s", field, unit.Duration(d), unit.Duration(least), unit.Duration(most))
	}
	return nil
}

func checkTerm(term time.Duration) error { return checkSpan("lease", term, minTerm, maxTerm) }

func checkPriority(priority int) error {
	if priority < -maxPriority || priority > maxPriority {
		return fault.Invalid.Errorf("priority is %d; use -%d to %[2]d", priority, maxPriority)
	}
	return nil
}

// checkGiven is [ident.CheckText] for text that cannot be left out.
func checkGiven(field, text string, limit int) error {
	if strings.TrimSpace(text) == "" {
		return fault.Invalid.Errorf("%s is empty; give some text", field)
	}
	return ident.CheckText(field, text, limit)
}

func checkReason(reason string) error { return ident.CheckText("reason", reason, maxReason) }

// clip makes a reason of text that Rig did not write, such as a command's output.
func clip(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text[:min(len(text), maxReason)], "\x00", ""), "")
}

// refusals are what a caller is told for each guard of a batch.
type refusals map[string]error

func (r refusals) of(err error) error {
	if guard, ok := errors.AsType[store.GuardError](err); ok {
		return cmp.Or(r[guard.Name], err)
	}
	return err
}

// permitted is SQL for whether the caller may apply a verb to the name in a column.
func permitted(caller grant.Holder, verb grant.Verb, column string) store.Statement {
	where := store.SQL(column + ` NOT GLOB '@*'`)
	for _, grants := range slices.Concat([][]grant.Grant{caller.Grants}, caller.Ceilings) {
		where = where.Append(`AND (false`)
		for _, g := range grants {
			if g.Verb == verb {
				where = where.Append(`OR `+column+` GLOB ?`, cmp.Or(g.Target, caller.Name))
			}
		}
		where = where.Append(`)`)
	}
	return where
}

// scope is [permitted] for a list that may be asked for one name alone.
func scope(caller grant.Holder, verb grant.Verb, column, name string) (store.Statement, error) {
	if name == "" {
		return permitted(caller, verb, column), nil
	}
	return store.SQL(column+` = ?`, name), caller.Require(verb, name)
}

// equal is SQL that narrows a list to one value of a column, or not at all for an empty one.
func equal[T ~string](column string, value T) store.Statement {
	if value == "" {
		return store.Statement{}
	}
	return store.SQL(`AND `+column+` = ?`, value)
}

// orNull binds the zero value as NULL.
func orNull[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
