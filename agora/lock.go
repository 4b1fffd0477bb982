package agora

import (
	"cmp"
	"context"
	"path"
	"time"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

const (
	maxLockName = 1024
	maxLocks    = 1000 // of one name
	anyLock     = "locks"
)

// Lock is the sole right to a name, and to the paths above and below it.
type Lock struct {
	ID, Name, Holder string
	Fence            int64 // higher than that of any lock before it
	ExpiresAt        time.Time
}

const lockColumns = `id, name, owner, fence, expires_at`

func (l *Lock) columns() []any { return []any{&l.ID, &l.Name, &l.Holder, &l.Fence, &l.ExpiresAt} }

// inTheWay is SQL for the locks on a clean name, on a path above it or on one below it.
func inTheWay(name string) store.Statement {
	above, below := []string{name}, name+"/"
	for p := name; path.Dir(p) != p; p = path.Dir(p) {
		above = append(above, path.Dir(p))
	}
	if name == "/" {
		below = name
	}
	return store.SQL(`(`).Join(store.Among("name", above)).Append(`OR name >= ? AND name < ?)`, below, below[:len(below)-1]+"0")
}

// Lock takes a lock for a term, waiting for it if asked to. It is not reentrant.
func (a *Agora) Lock(ctx context.Context, caller grant.Holder, name string, term, wait time.Duration) (Lock, error) {
	if err := cmp.Or(caller.Require(grant.Locks, caller.Name), checkGiven("name", name, maxLockName), checkTerm(term), checkWait(wait)); err != nil {
		return Lock{}, err
	} else if name, term = path.Clean(name), cmp.Or(term, defaultTerm); name == "." {
		return Lock{}, fault.Invalid.Errorf(`"." names nothing to other agents; give a repository or a full path`)
	}
	for deadline := time.Now().Add(wait); ; {
		id, err := store.Once(ctx, a.store, func() (string, []store.Statement, error) {
			if err := a.awaitLock(ctx, name, deadline); err != nil {
				return "", nil, err
			}
			id, now := ident.New(), a.now()
			return id, append(dropLocks(ctx, inTheWay(name).Append(`AND expires_at <= ?`, now), lockLapsed()),
				store.GuardThat("free", store.SQL(`NOT EXISTS (SELECT 1 FROM locks WHERE`).Join(inTheWay(name)).Append(`)`)),
				store.Guard("few", `(SELECT count(*) FROM locks WHERE owner = ?) < ?`, caller.Name, maxLocks),
				// The clock only keeps the fence rising in a store that has lost the counter, as after a restore.
				store.SQL(`INSERT INTO counters VALUES ('locks/fence', ?) ON CONFLICT DO UPDATE SET n = max(n + 1, excluded.n)`, now),
				store.SQL(`INSERT INTO locks (id, name, owner, holder, lease, term, expires_at, fence) SELECT ?, ?, ?, ?, ?, ?, ?, n FROM counters WHERE name = 'locks/fence'`,
					id, name, caller.Name, holderOf(ctx, caller), orNull(visitOf(ctx).lease), term, now.Add(term)),
				journal.New(ctx, event.LockAcquired, entityOf(caller), note{ID: id, Name: name}).Statement()), nil
		})
		if err == nil {
			return a.heldLock(ctx, id)
		} else if !store.Tripped(err, "free") { // if it is, another was first
			return Lock{}, refusals{"few": fault.Busy.Errorf("%s holds %d locks, which is the limit; release some", caller.Name, maxLocks)}.of(err)
		}
	}
}

// awaitLock returns nil when nothing is in the way of a name, or says what still is at the deadline.
func (a *Agora) awaitLock(ctx context.Context, name string, deadline time.Time) error {
	var other Lock
	var held bool
	err := a.waitFor(ctx, &a.subjects, anyLock, time.Until(deadline), func() (_ bool, _ time.Time, err error) {
		other, held, err = store.First(ctx, a.store, store.Current,
			store.SQL(`SELECT `+lockColumns+` FROM locks WHERE +expires_at > ? AND`, a.now()).Join(inTheWay(name)).Append(`LIMIT 1`), (*Lock).columns)
		return !held, other.ExpiresAt, err
	})
	if err == nil && held {
		err = fault.Conflict.Errorf("cannot lock %q: %s holds %q until %s; wait for it", name, other.Holder, other.Name, other.ExpiresAt.Format(time.RFC3339))
	}
	return err
}

func (a *Agora) heldLock(ctx context.Context, id string) (Lock, error) {
	l, found, err := store.First(ctx, a.store, store.Current, store.SQL(`SELECT `+lockColumns+` FROM locks WHERE id = ? AND expires_at > ?`, id, a.now()), (*Lock).columns)
	if !found {
		return Lock{}, cmp.Or(err, lockLost(id))
	}
	return l, nil
}

func lockLost(id string) error {
	return fault.Conflict.Errorf("the lock %.40q has run out, was released, or is another's; stop working under it, and take it again", id)
}

// RenewLock makes the caller's lock last for another term from now.
func (a *Agora) RenewLock(ctx context.Context, caller grant.Holder, id string, term time.Duration) (Lock, error) {
	err := a.change(ctx, func() ([]store.Statement, error) {
		return []store.Statement{
			store.SQL(`UPDATE locks SET term = coalesce(?, term), expires_at = ? + coalesce(?, term) WHERE id = ? AND holder = ? AND expires_at > ?`,
				orNull(term), a.now(), orNull(term), id, holderOf(ctx, caller), a.now()),
			store.Changed("held"),
		}, checkTerm(term)
	})
	if err != nil {
		return Lock{}, refusals{"held": lockLost(id)}.of(err)
	}
	return a.heldLock(ctx, id)
}

// Unlock releases a lock that the calling run took, or that of another name whose locks it is granted.
func (a *Agora) Unlock(ctx context.Context, caller grant.Holder, id string) error {
	defer a.announce(Hint{Subjects: []string{anyLock}})
	return refusals{"held": lockLost(id)}.of(a.change(ctx, func() ([]store.Statement, error) {
		held := store.SQL(`id = ? AND expires_at > ? AND (holder = ? OR owner != ? AND`, id, a.now(), holderOf(ctx, caller), caller.Name).Join(permitted(caller, grant.Locks, "owner")).Append(`)`)
		return append(dropLocks(ctx, held, store.SQL(`?`, "released by "+caller.Name)), store.Changed("held")), nil
	}))
}

func dropLocks(ctx context.Context, where, reason store.Statement) []store.Statement {
	return []store.Statement{
		journal.New(ctx, event.LockReleased, "", nil).Each(
			store.SQL(`SELECT owner AS entity, json_object('id', id, 'name', name, 'reason',`).Join(reason).Append(`) AS data FROM locks WHERE`).Join(where)),
		store.SQL(`DELETE FROM locks WHERE`).Join(where),
	}
}

func lockLapsed() store.Statement { return store.SQL(whyLapsed("expires_at", "it ran out")) }

func (a *Agora) lapseLocks(ctx context.Context, now time.Time) error {
	defer a.announce(Hint{Subjects: []string{anyLock}})
	return a.store.CommitRepeatable(ctx, dropLocks(ctx, first("locks", "true", "expires_at", now), lockLapsed())...)
}

// Locks returns a page of the locks that are held. They share one space of names, so whoever may take one sees all.
func (a *Agora) Locks(ctx context.Context, caller grant.Holder, page store.Page) ([]Lock, string, error) {
	if err := caller.Require(grant.Locks, caller.Name); err != nil {
		return nil, "", err
	}
	return store.Listing[Lock]{Table: "locks", Where: store.SQL(`expires_at > ?`, a.now()), Columns: lockColumns, Scan: (*Lock).columns}.Page(ctx, a.store, page)
}
