package grant

import (
	"path"
	"slices"
)

// covers reports whether g allows all that other does. A pattern covers what it matches when
// that is read as plain text, since each "*" of the other can only be matched by one of its own.
func (g Grant) covers(other Grant) bool {
	matched, _ := path.Match(g.Target, other.Target) // Parse admits no malformed pattern
	return g.Verb == other.Verb && (matched && other.Target != "" || g.Target == other.Target || g.Target == Everything)
}

// Covered reports whether some grant of a list allows all that g does.
func (g Grant) Covered(list []Grant) bool {
	return slices.ContainsFunc(list, func(wider Grant) bool { return wider.covers(g) })
}

// Common returns grants that allow only what both lists do.
func Common(a, b []Grant) []Grant {
	common := []Grant{}
	for _, g := range slices.Concat(a, b) {
		if g.Covered(a) && g.Covered(b) && !slices.Contains(common, g) {
			common = append(common, g)
		}
	}
	return common
}

// Effective returns the holder's grants, as far as its ceilings leave them.
func (h Holder) Effective() []Grant {
	grants := h.Grants
	for _, ceiling := range h.Ceilings {
		grants = Common(grants, ceiling)
	}
	return grants
}
