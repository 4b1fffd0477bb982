// Package fault classifies the errors that a caller can act on, so that every
// edge (HTTP, the command line) reports one cause in one way.
package fault

import (
	"errors"
	"fmt"
)

// Kind says what a caller can do about an error.
type Kind string

// The kinds. Their values appear in API problems as "code".
const (
	Internal        Kind = "internal"        // a defect, or a cause that has no kind
	Malformed       Kind = "malformed"       // the request cannot be read
	Invalid         Kind = "invalid"         // it can be read, and is wrong
	Unauthenticated Kind = "unauthenticated" // no usable token
	Denied          Kind = "denied"          // a grant is missing
	NotFound        Kind = "not_found"
	Conflict        Kind = "conflict"    // the state does not allow it
	TooLarge        Kind = "too_large"   // over a size limit
	OverBudget      Kind = "over_budget" // no room, and nothing may be evicted
	Busy            Kind = "busy"        // over a rate or queue limit
	Unavailable     Kind = "unavailable" // outcome unknown: retry with the same key
	DiskFull        Kind = "disk_full"
)

type classified struct {
	error
	kind Kind
}

func (c classified) Unwrap() error { return c.error }

// Errorf formats an error of this kind. It wraps %w like [fmt.Errorf].
func (k Kind) Errorf(format string, args ...any) error {
	return classified{fmt.Errorf(format, args...), k}
}

// KindOf returns the outermost kind in err's chain, and "" for nil.
func KindOf(err error) Kind {
	if err == nil {
		return ""
	}
	if c, ok := errors.AsType[classified](err); ok {
		return c.kind
	}
	return Internal
}
