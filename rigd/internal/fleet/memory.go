package fleet

import (
	"cmp"
	"slices"

	"github.com/rig/rig/configs"
)

// loom returns the host's settings of Loom with what all hosts must agree on: the smallest
// budget that any sets, and every space, as the first host by name declares it.
func (f *Fleet) loom(v *View, c *configs.Config) configs.Loom {
	own := reportLoom(c)
	reports := make([]LoomReport, 0, len(v.Hosts)+1)
	for _, h := range v.Hosts {
		if h.ID == f.id {
			h.Loom = own // its row may lag behind its file
		}
		reports = append(reports, h.Loom)
	}
	agreed := c.Loom
	agreed.Spaces = nil
	for _, r := range append(reports, own) {
		agreed.MaxBytes = min(cmp.Or(agreed.MaxBytes, r.MaxBytes), cmp.Or(r.MaxBytes, agreed.MaxBytes))
		for _, space := range r.Spaces {
			if !slices.ContainsFunc(agreed.Spaces, func(s configs.Space) bool { return s.Name == space.Name }) {
				agreed.Spaces = append(agreed.Spaces, space)
			}
		}
	}
	return agreed
}

// LoomReport is the part of a host's settings of Loom that binds the others.
type LoomReport struct {
	MaxBytes configs.Bytes   `json:"max_bytes,omitempty"`
	Spaces   []configs.Space `json:"spaces,omitempty"`
}

func reportLoom(c *configs.Config) LoomReport {
	// An empty list would read back as none, and so seem to have changed at every pass.
	return LoomReport{c.Loom.MaxBytes, append([]configs.Space(nil), c.Loom.Spaces...)}
}
