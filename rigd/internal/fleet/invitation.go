package fleet

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/identity"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/rigd/internal/mesh"
	"github.com/rig/rig/rigd/internal/replica"
)

// Limits on invitations.
const (
	DefaultInvitation = time.Hour
	MaxInvitation     = 7 * 24 * time.Hour
	// MaxHosts bounds a managed fleet, in which the leader sends every write to every host.
	MaxHosts = 100
)

const (
	invitationPrefix = "rigjoin_"
	joinWait         = 10 * time.Second
	maxApplicants    = 16 // at one time
)

// Invitation lets one host join a managed fleet. It does not hold the fleet's secret, only
// what it takes to recognise the fleet and to ask it for that once.
type Invitation struct {
	Address string // of the host that made it
	pin     [sha256.Size]byte
	secret  [16]byte
}

func checksum(b []byte) []byte {
	sum := crc32.NewIEEE()
	_, _ = sum.Write(b) // never fails
	return sum.Sum(nil)
}

func (i Invitation) String() string {
	b := slices.Concat(i.pin[:], i.secret[:], []byte(i.Address))
	return invitationPrefix + base64.RawURLEncoding.EncodeToString(append(b, checksum(b)...))
}

// ParseInvitation reads a token, even one that a terminal has wrapped.
func ParseInvitation(token string) (i Invitation, err error) {
	text, marked := strings.CutPrefix(strings.Join(strings.Fields(token), ""), invitationPrefix)
	if !marked {
		return i, fault.Invalid.Errorf(`this is not an invitation, which starts with %s; make one with "rigctl fleet invite" on a host of the fleet`, invitationPrefix)
	}
	b, err := base64.RawURLEncoding.DecodeString(text)
	end := len(b) - crc32.Size
	if err != nil || end <= len(i.pin)+len(i.secret) || !slices.Equal(checksum(b[:end]), b[end:]) {
		return i, fault.Invalid.Errorf("the invitation is cut short or mistyped; copy all of it again")
	}
	n := copy(i.pin[:], b)
	n += copy(i.secret[:], b[n:])
	i.Address = string(b[n:end])
	if _, err := configs.ParseFleetAddress(i.Address); err != nil {
		return i, fault.Invalid.Errorf("the invitation is malformed: %w", err)
	}
	return i, nil
}

func (f *Fleet) needManaged() error {
	switch m := f.Membership.Get(); {
	case m.Alone():
		return fault.Conflict.Errorf(`this host is in no fleet; start one with "rigctl fleet init"`)
	case m.Replica == nil:
		return fault.Conflict.Errorf("this fleet is on your own rqlite, so a host joins it by having the same store and fleet keys in its configuration")
	case f.Rotating() != nil:
		return fault.Conflict.Errorf("the fleet's secret is being rotated; try again when that is done")
	}
	return nil
}

// Invite returns an invitation, and when it expires. The token is empty when the call replays an earlier one.
func (f *Fleet) Invite(ctx context.Context, life time.Duration) (token string, expires time.Time, err error) {
	if err := f.needManaged(); err != nil {
		return "", expires, err
	}
	i := Invitation{Address: f.Address, pin: f.Mesh.Pin()}
	_, _ = rand.Read(i.secret[:]) // never fails
	now := time.Now().UTC()
	expires, err = store.Once(ctx, f.Shared, func() (time.Time, []store.Statement, error) {
		token = i.String()
		return now.Add(life), []store.Statement{
			store.SQL(`DELETE FROM invitations WHERE expires_at < ?`, now),
			store.SQL(`INSERT INTO invitations VALUES (?, ?, NULL)`, identity.Hash(hex.EncodeToString(i.secret[:])), now.Add(life)),
			journal.New(ctx, event.FleetInvited, "", reason{Reason: "one host may join until " + now.Add(life).Format(time.RFC3339)}).Statement(),
		}, nil
	})
	if !expires.Equal(now.Add(life)) {
		token = ""
	}
	return token, expires, err
}

// application is what a host says to join.
type application struct {
	Secret  string `json:"secret"`
	Name    string `json:"name"`
	Address string `json:"address"`
	Claims  Claims `json:"claims"`
}

// acceptance is what it gets.
type acceptance struct {
	Secret mesh.Secret `json:"secret"`
	Hosts  []string    `json:"hosts"` // gossip addresses
}

// welcome answers an application. Anyone may send one, so it says nothing before the invitation has proved good.
func (f *Fleet) welcome(ctx context.Context, a application) (out acceptance, err error) {
	defer f.applicants.Add(-1)
	if f.applicants.Add(1) > maxApplicants {
		return out, fault.Busy.Errorf("%d hosts are applying already; try again", maxApplicants)
	}
	// The same host may use it again, in case it does not get the answer.
	usable := store.SQL(`hash = ? AND expires_at > ? AND coalesce(used_by = ?, 1)`, identity.Hash(a.Secret), time.Now(), a.Name+" "+a.Address)
	unusable := fault.Invalid.Errorf(`the invitation has expired or was used; make another with "rigctl fleet invite"`)
	if good, err := store.Value[bool](ctx, f.Shared, store.Current, store.SQL(`SELECT 1 FROM invitations WHERE`).Join(usable)); err != nil {
		return out, fault.Unavailable.Errorf("the fleet cannot read its store now; try again")
	} else if !good {
		return out, unusable
	}
	v, err := readView(ctx, f.Shared)
	if err != nil {
		return out, err
	}
	if err := errors.Join(f.needManaged(), v.checkName("", a.Name), v.checkAddress(a.Address), a.Claims.check(ctx, v, f.Shared)); err != nil {
		return out, err
	}
	err = f.Shared.Commit(ctx, store.SQL(`UPDATE invitations SET used_by = ? WHERE`, a.Name+" "+a.Address).Join(usable), store.Changed("usable"))
	if store.Tripped(err, "usable") {
		return out, unusable
	} else if err != nil {
		return out, err
	}
	out = acceptance{f.Membership.Get().Ring.Uses, []string{f.Address}}
	for _, h := range f.Others() {
		if h.Voter && f.Alive(h) {
			out.Hosts = append(out.Hosts, h.Address)
		}
	}
	return out, nil
}

func (v *View) checkAddress(text string) error {
	address, err := configs.ParseFleetAddress(text)
	if err != nil {
		return fault.Invalid.Errorf("%w", err)
	}
	for _, h := range v.Hosts {
		switch other, _ := netip.ParseAddrPort(h.Address); { // a managed host has one
		case other == address:
			return fault.Conflict.Errorf(`host %s has the address %s; use another, or run "rigctl fleet remove %[1]s" if it is gone for good`, h.Name, text)
		case other.Addr().IsLoopback() != address.Addr().IsLoopback():
			return fault.Conflict.Errorf("%s and host %s, at %s, could not reach each other, since one is on loopback; use another address", text, h.Name, h.Address)
		}
	}
	if len(v.Hosts) >= MaxHosts {
		return fault.Conflict.Errorf("the fleet has %d hosts, which is the limit", MaxHosts)
	}
	return nil
}

// Found makes a host on its own the first of a managed fleet, from the next start of its daemon.
func (f *Fleet) Found(node replica.Settings, secret mesh.Secret) error {
	node.Voter = true
	return f.Membership.Update(func(m *Member) { *m = Member{ID: ident.New(), Ring: mesh.RingOf(secret), Replica: &node} })
}

// Join has a fleet accept a host that is on its own, which is a member from the next start of its daemon.
func (f *Fleet) Join(ctx context.Context, node replica.Settings, i Invitation) error {
	c := f.config.Load()
	claims, err := claimsOf(ctx, c, f.View(), f.Store)
	if err != nil {
		return err
	}
	client := mesh.PinnedClient(i.pin)
	defer client.CloseIdleConnections()
	ctx, cancel := context.WithTimeout(ctx, joinWait)
	defer cancel()
	accepted, err := post[acceptance](ctx, client, i.Address, mesh.OpenPath, application{hex.EncodeToString(i.secret[:]), c.Host, node.Advertise, claims})
	if errors.Is(err, mesh.ErrStranger) {
		return fault.Conflict.Errorf("the host at %s is not of the fleet that made the invitation, or its secret has been rotated since; make another", i.Address)
	} else if err != nil {
		return err
	}
	node.Join = accepted.Hosts
	return f.Membership.Update(func(m *Member) { *m = Member{ID: ident.New(), Ring: mesh.RingOf(accepted.Secret), Replica: &node} })
}
