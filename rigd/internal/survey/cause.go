package survey

import (
	"slices"
	"strings"

	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/watchdog"
)

func down(c client.Capability) bool { return c.Due && !c.Up }

// explain gives each capability that is down its root cause: the deepest of those that it needs which is down or paused.
// A need changes no state. It only says where to look, and which alert to leave out.
func explain(rows []client.Capability) {
	g := graph{byName: map[string][]*client.Capability{}, roots: map[*client.Capability]*client.Capability{}}
	for i := range rows {
		name := rows[i].Entity + "/" + rows[i].Name
		g.byName[name] = append(g.byName[name], &rows[i])
	}
	for i := range rows {
		row := &rows[i]
		if row.Cause, row.Blocked = "", false; down(*row) {
			if root := g.root(row); root != row {
				row.Cause, row.Blocked = root.Entity+"/"+root.Name, root.Due
			}
		}
	}
}

type graph struct {
	byName map[string][]*client.Capability
	roots  map[*client.Capability]*client.Capability // nil while it is being looked for
}

// root returns c itself if nothing that it needs is lacking. Files of several hosts can make a cycle, of which one member is its root.
func (g graph) root(c *client.Capability) *client.Capability {
	if root, seen := g.roots[c]; seen {
		return root
	}
	g.roots[c] = nil
	root := c
	for _, need := range c.Needs {
		if lacking := g.lacking(c.Host, need); lacking != nil && c.Due && (root == c || !root.Due) {
			if deeper := g.root(lacking); deeper != nil && lacking.Due && !deeper.Due {
				root = lacking // it is alerted on, since what is paused is not
			} else if deeper != nil {
				root = deeper
			}
		}
	}
	g.roots[c] = root
	return root
}

// lacking returns a row of a need that is not met, or nil. The row on the same host decides; without one, any other meets it.
func (g graph) lacking(host, need string) *client.Capability {
	rows := g.byName[need]
	if i := slices.IndexFunc(rows, func(c *client.Capability) bool { return c.Host == host }); i >= 0 {
		rows = rows[i : i+1]
	} else if strings.HasPrefix(need, "/") {
		return nil
	}
	if len(rows) == 0 || slices.ContainsFunc(rows, func(c *client.Capability) bool { return !down(*c) && c.State != string(watchdog.Paused) }) {
		return nil
	}
	return rows[0]
}

// blame marks the symptoms that follow from others, so that one problem is one alert.
func blame(all []client.Symptom) []client.Symptom {
	causes := slices.DeleteFunc(slices.Clone(all), func(s client.Symptom) bool {
		return !slices.Contains([]string{client.HostDown, client.NoQuorum, "quarantined", "held", "not_starting"}, s.Kind)
	})
	for i, s := range all {
		if at := slices.IndexFunc(causes, func(cause client.Symptom) bool { return follows(s, cause) }); at >= 0 && s.Cause == "" {
			all[i].Cause = causes[at].Kind
		}
	}
	return all
}

func follows(s, cause client.Symptom) bool {
	switch cause.Kind {
	case s.Kind:
		return false
	case client.HostDown:
		return s.Host == cause.Host
	case client.NoQuorum:
		return (cause.Host == "" || cause.Host == s.Host) && (s.Kind == "not_starting" || s.Kind == "capability_down" && s.Entity == "" && s.Subject != "supervise")
	}
	return s.Entity == cause.Entity && (s.Kind == "mail_waiting" || s.Kind == "capability_down" && (s.Host == cause.Host || cause.Host == ""))
}
