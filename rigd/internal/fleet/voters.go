package fleet

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/rigd/internal/replica"
)

const (
	maxVoters = 5
	// joinPatience is how long a node that was started to join gets, before it is started again.
	joinPatience = 45 * time.Second
	recheckEvery = time.Minute
)

// chooseVoters returns the ids of the hosts that should vote: 1, 3 or 5 of them, since an even number
// survives no more failures than the odd one below it. A voter keeps its vote while it is
// down, and only a host that is up gains one.
func chooseVoters(hosts []Host, alive func(Host) bool) (voters []string) {
	rank := func(h Host) int {
		switch {
		case h.Voter && alive(h):
			return 0
		case h.Voter:
			return 1
		}
		return 2
	}
	able := slices.DeleteFunc(slices.Clone(hosts), func(h Host) bool { return h.State == Leaving || !h.Voter && !alive(h) })
	slices.SortStableFunc(able, func(a, b Host) int { return cmp.Compare(rank(a), rank(b)) })
	n := min(len(able), maxVoters)
	if n%2 == 0 {
		n = max(n-1, 0)
	}
	if chosen := able[:n]; 2*len(slices.DeleteFunc(slices.Clone(chosen), alive)) < n { // most of them are up
		for _, h := range chosen {
			voters = append(voters, h.ID)
		}
	}
	return voters
}

// nextMisfit returns the one node that should be removed from the cluster next, or "". Unless its
// host is gone or leaving, it then joins again in its proper role: rqlite has no other way to change one.
// Votes are added before others are taken away.
func nextMisfit(v *View, members []replica.Member, alive func(Host) bool) string {
	for _, misfit := range []func(m replica.Member, h Host, known bool) bool{
		func(m replica.Member, _ Host, _ bool) bool { return slices.Contains(v.Gone, m.ID) },
		func(m replica.Member, h Host, known bool) bool { return known && m.Voter && !h.Voter && !alive(h) },
		func(m replica.Member, h Host, known bool) bool { return known && !m.Voter && h.Voter && alive(h) },
		func(m replica.Member, h Host, known bool) bool { return known && m.Voter && !h.Voter },
		func(m replica.Member, _ Host, known bool) bool { return !known && !m.Voter && !m.Reachable }, // of a join that was abandoned
	} {
		for _, m := range members {
			if h, known := v.Host(m.ID); misfit(m, h, known) {
				return m.ID
			}
		}
	}
	return ""
}

// awaited reports whether a host that is up has yet to bring its node into the cluster.
func awaited(v *View, members []replica.Member, alive func(Host) bool) bool {
	return slices.ContainsFunc(v.Hosts, func(h Host) bool { return h.State != Leaving && alive(h) && !hasMember(members, h.ID) })
}

func hasMember(members []replica.Member, id string) bool {
	return slices.ContainsFunc(members, func(m replica.Member) bool { return m.ID == id })
}

// VotersSettled reports whether the cluster has the voters that it should have.
func (f *Fleet) VotersSettled(members []replica.Member) bool {
	v := f.View()
	return f.election(v) == nil && nextMisfit(v, members, f.Alive) == "" && !awaited(v, members, f.Alive)
}

// election returns the statements that record who should vote, or nil if the hosts' rows say so already.
func (f *Fleet) election(v *View) (statements []store.Statement) {
	voters := chooseVoters(v.Hosts, f.Alive)
	for _, h := range v.Hosts {
		if votes := slices.Contains(voters, h.ID); votes != h.Voter && voters != nil {
			statements = append(statements, store.SQL(`UPDATE hosts SET voter = ? WHERE id = ?`, votes, h.ID))
		}
	}
	return statements
}

// voterWatch keeps a settled fleet from asking rqlite about its members again and again.
type voterWatch struct {
	settled   []Host // as they were when the cluster last matched them
	settledAt time.Time
	joinedAt  time.Time
}

// tendVoters does this host's share of bringing the cluster in line with the hosts' rows, one change at a time.
func (f *Fleet) tendVoters(ctx context.Context, w *voterWatch) error {
	v := f.View()
	if f.Standing().Phase != Ready || f.closing.Load() {
		w.settled = nil
		return nil
	}
	if statements := f.election(v); statements != nil && f.Steward() {
		err := f.Store.Commit(ctx, append([]store.Statement{v.sameHosts(), store.Increment(hostsVersion)}, statements...)...)
		f.Announce(ctx)
		return err
	}
	if time.Since(w.settledAt) < recheckEvery && slices.EqualFunc(w.settled, v.Hosts, func(a, b Host) bool { return a.ID == b.ID && a.Voter == b.Voter }) {
		return nil
	}
	w.settled = nil // the rows may change back, and the cluster not
	members, leader, err := f.Cluster.Confirmed(ctx)
	if err != nil {
		return err
	}
	if err := f.keepJoined(v, members, w); err != nil {
		return err
	}
	// A host that died before it took up its vote would leave an even number for good.
	if h, stranded := v.find(func(h Host) bool { return h.Voter && !f.Alive(h) && !hasVote(members, h) }); stranded && f.Steward() {
		defer f.Announce(ctx)
		return f.Store.Commit(ctx, v.sameHosts(), store.SQL(`UPDATE hosts SET voter = 0 WHERE id = ?`, h.ID), store.Increment(hostsVersion))
	}
	switch misfit := nextMisfit(v, members, f.Alive); {
	case misfit == "" && !slices.ContainsFunc(v.Hosts, func(h Host) bool { return !hasVote(members, h) }):
		w.settled, w.settledAt = v.Hosts, time.Now()
	case misfit == "" || awaited(v, members, f.Alive):
		sleep(ctx, time.Second)
	case misfit == f.id || f.Steward() && (v.host(misfit).ID == "" || !f.Alive(v.host(misfit))):
		if err := f.Sync(ctx); err != nil || nextMisfit(f.View(), members, f.Alive) != misfit {
			return err // only a fresh view may cost a node its place
		}
		return f.Cluster.Remove(ctx, leader, misfit)
	}
	return nil
}

// hasVote reports whether a host's node is in the cluster in the role that its row says.
func hasVote(members []replica.Member, h Host) bool {
	return slices.ContainsFunc(members, func(m replica.Member) bool { return m.ID == h.ID && m.Voter == h.Voter })
}

// sameHosts is a guard that the hosts and their votes are as the view has them.
func (v *View) sameHosts() store.Statement {
	var rows []string
	for _, h := range v.Hosts {
		rows = append(rows, h.ID+" "+string(h.State)+" "+map[bool]string{false: "0", true: "1"}[h.Voter])
	}
	return store.Guard("hosts", `(SELECT json_group_array(row) FROM (SELECT id || ' ' || state || ' ' || voter AS row FROM hosts
		WHERE state != 'gone' ORDER BY name)) = ?`, store.JSON(rows))
}

// keepJoined restarts the host's node to join if it is not in the cluster, and forgets whom to join once it is.
func (f *Fleet) keepJoined(v *View, members []replica.Member, w *voterWatch) error {
	self, joined := v.host(f.id), hasMember(members, f.id)
	if !joined && (self.State == Leaving || time.Since(w.joinedAt) < joinPatience) {
		return nil
	}
	defer f.assign()
	return f.Membership.Update(func(m *Member) {
		if m.Replica.Join, w.joinedAt = nil, (time.Time{}); joined {
			return
		}
		for _, h := range f.Others() {
			if hasMember(members, h.ID) && f.Alive(h) {
				m.Replica.Join = append(m.Replica.Join, h.Address)
			}
		}
		if m.Replica.Join != nil {
			m.Replica.Voter, m.Replica.Rounds, w.joinedAt = self.Voter, m.Replica.Rounds+1, time.Now()
		}
	})
}

// ReplicaURLs returns the nodes of a managed cluster that a host should try, its own first and then the voters.
// v is nil before the host has a view.
func ReplicaURLs(m Member, v *View) []string {
	addresses := append([]string{m.Replica.Advertise}, m.Replica.Join...)
	if v != nil {
		for _, voters := range []bool{true, false} {
			for _, h := range v.Hosts {
				if h.Voter == voters && h.Address != "" && !slices.Contains(addresses, h.Address) {
					addresses = append(addresses, h.Address)
				}
			}
		}
	}
	for i, address := range addresses {
		addresses[i] = replica.URL(address)
	}
	return addresses
}
