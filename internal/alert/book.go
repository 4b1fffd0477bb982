// Package alert turns symptoms into notices for people. rigd and rigctl watch run the same code,
// and it needs no store: all that it remembers is a [Book], which its owner saves.
//
// Nothing is queued. What a receiver is owed is the difference between what fires and what it has
// been told, so a failed delivery is made up by the next, and a receiver that is down costs no memory.
package alert

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rig/rig/rigd/client"
)

// Identify gives a symptom its id, which is the same wherever it is seen.
func Identify(s client.Symptom) client.Symptom {
	sum := sha256.Sum256([]byte(strings.Join([]string{s.Kind, s.Host, s.Entity, s.Subject}, "\x00")))
	s.ID = hex.EncodeToString(sum[:5])
	return s
}

// Book is what fires, and who has been told. The zero value is empty. Its methods take the time, and do nothing else.
type Book struct {
	Entries  map[string]*Entry   `json:"entries"` // by id
	Silences []client.Silence    `json:"silences"`
	Accounts map[string]*Account `json:"accounts"` // by the receiver's name
}

// Entry is a symptom that has been seen.
type Entry struct {
	client.Alert
	Firing bool      `json:"firing"`
	SeenAt time.Time `json:"-"` // so that a look which finds the same changes nothing that is saved
}

// Account is what one receiver has been told.
type Account struct {
	Target     string                  `json:"target,omitempty"`
	Told       map[string]client.Alert `json:"told"` // by id, each with when
	TriedAt    time.Time               `json:"tried_at"`
	ReportedAt time.Time               `json:"reported_at"` // the end of its last report
	Failure    string                  `json:"failure,omitempty"`
}

// passed reports whether a span has gone by since a time. If the clock was set back it has, so that nobody waits for the clock.
func passed(since, now time.Time, span time.Duration) bool {
	return now.Sub(since) >= span || now.Before(since)
}

// Observe takes in the symptoms of one moment. One fires when it has lasted, and is over when it has been gone for as long.
func (b *Book) Observe(symptoms []client.Symptom, now time.Time, lasting time.Duration) (fired, over []client.Alert) {
	if b.Entries == nil {
		b.Entries = map[string]*Entry{}
	}
	seen := map[string]bool{}
	for _, s := range symptoms {
		e := b.Entries[s.ID]
		if s.Cause != "" && (e == nil || !e.Firing) {
			continue
		} else if e == nil {
			e = &Entry{Alert: client.Alert{Since: now}}
			b.Entries[s.ID] = e
		}
		if e.Symptom, e.SeenAt, seen[s.ID] = s, now, true; !e.Firing && passed(e.Since, now, lasting) {
			e.Firing, fired = true, append(fired, e.Alert)
		}
	}
	for id, e := range b.Entries {
		switch {
		case seen[id]:
		case !e.Firing:
			delete(b.Entries, id)
		case slices.ContainsFunc(symptoms, func(s client.Symptom) bool { return hides(s, e.Symptom) }):
			e.SeenAt = now
		case passed(e.SeenAt, now, lasting):
			delete(b.Entries, id)
			over = append(over, e.Alert)
		}
	}
	b.Silences = slices.DeleteFunc(b.Silences, func(s client.Silence) bool { return now.Sub(s.Until) > endedKept })
	return fired, sorted(over)
}

// hides reports whether one symptom keeps another from being seen. What cannot be seen is not over.
func hides(s, other client.Symptom) bool {
	switch s.Kind {
	case client.HostDown:
		return other.Host == s.Host
	case client.NoQuorum:
		return s.Host == "" && slices.Contains(storedKinds(), other.Kind)
	}
	return s.Kind == client.Unreachable
}

// Firing returns the alerts, the oldest first.
func (b *Book) Firing(now time.Time) []client.Alert {
	all := []client.Alert{}
	for _, e := range b.Entries {
		if a := e.Alert; e.Firing {
			a.SilencedBy = b.silencer(a.Symptom, now)
			all = append(all, a)
		}
	}
	return sorted(all)
}

func sorted(all []client.Alert) []client.Alert {
	slices.SortFunc(all, func(a, b client.Alert) int {
		return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Summary, b.Summary), cmp.Compare(a.ID, b.ID))
	})
	return all
}

func (b *Book) account(receiver string) *Account {
	if b.Accounts == nil {
		b.Accounts = map[string]*Account{}
	}
	if b.Accounts[receiver] == nil {
		b.Accounts[receiver] = &Account{}
	}
	a := b.Accounts[receiver]
	if a.Told == nil {
		a.Told = map[string]client.Alert{}
	}
	return a
}

// Owed returns what a receiver should be told now. If anything is new or due again, it is told of all that nobody has acknowledged.
// An acknowledgement stops only repeats, so it cannot swallow what has yet to be sent.
func (b *Book) Owed(receiver string, now time.Time, group, repeat time.Duration) (n Notice) {
	account, due := b.account(receiver), false
	if !passed(account.TriedAt, now, group) {
		return n
	}
	for _, a := range b.Firing(now) {
		told := account.Told[a.ID]
		if news := told.NotifiedAt == nil || !told.Since.Equal(a.Since); a.SilencedBy == "" && (news || a.AcknowledgedBy == "") {
			n.Firing, due = append(n.Firing, a), due || news || passed(*told.NotifiedAt, now, repeat)
		}
	}
	if !due {
		n.Firing = nil
	}
	for id, a := range account.Told {
		if e := b.Entries[id]; e == nil || !e.Firing {
			n.Resolved = append(n.Resolved, a)
		}
	}
	sorted(n.Resolved)
	return n
}

// Delivered records how a notice fared, and reports whether that is the receiver's first failure in a row.
func (b *Book) Delivered(receiver string, n Notice, now time.Time, err error) (newlyFailing bool) {
	account := b.account(receiver)
	if account.TriedAt = now; err != nil {
		newlyFailing, account.Failure = account.Failure == "", err.Error()
		return newlyFailing
	}
	if account.Failure = ""; n.Report != nil {
		account.ReportedAt = now
	}
	for _, a := range n.Resolved {
		delete(account.Told, a.ID)
	}
	for _, a := range n.Firing {
		if a.NotifiedAt = &now; b.Entries[a.ID] != nil {
			b.Entries[a.ID].NotifiedAt = &now
		}
		account.Told[a.ID] = a
	}
	return false
}

// Covered reports whether another sender has every alert that this book's receivers were told of, and so will tell of its end.
func (b *Book) Covered(by client.Alerts) bool {
	for _, account := range b.Accounts {
		for id := range account.Told {
			if !slices.ContainsFunc(by.Alerts, func(a client.Alert) bool { return a.ID == id }) {
				return false
			}
		}
	}
	return true
}

// standing returns how a receiver stands, with what a copy of the book needs.
func (b *Book) standing(receiver string) client.Receiver {
	account := b.account(receiver)
	r := client.Receiver{Name: receiver, Failure: account.Failure}
	for _, id := range slices.Sorted(maps.Keys(account.Told)) {
		if e := b.Entries[id]; e == nil || !e.Firing {
			r.Recoveries = append(r.Recoveries, account.Told[id])
		} else if account.Told[id].Since.Equal(e.Since) {
			r.Told = append(r.Told, id)
		}
	}
	return r
}

// Follow makes the book a copy of the sender's, so that its owner could go on where that one stops. Receivers are matched by name.
func (b *Book) Follow(sender client.Alerts, receivers []string, now time.Time) {
	b.Entries = map[string]*Entry{}
	for _, a := range sender.Alerts {
		b.Entries[a.ID] = &Entry{Alert: a, Firing: true, SeenAt: now}
	}
	for _, name := range receivers {
		account := b.account(name)
		if *account = (Account{Target: account.Target, Told: map[string]client.Alert{}}); sender.ReportedAt != nil {
			account.ReportedAt = *sender.ReportedAt
		}
		for _, theirs := range slices.DeleteFunc(slices.Clone(sender.Receivers), func(r client.Receiver) bool { return r.Name != name }) {
			for _, a := range sender.Alerts {
				if slices.Contains(theirs.Told, a.ID) {
					account.Told[a.ID] = a
				}
			}
			for _, a := range theirs.Recoveries {
				account.Told[a.ID] = a
			}
		}
	}
}
