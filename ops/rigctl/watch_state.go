package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/alert"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/textfile"
	"github.com/rig/rig/rigd/client"
)

const maxState = 64 << 20

// watchState is the path of a watcher's state file, or empty if it keeps none. Only the watcher writes that.
// A person's acknowledgement or silence is a file of its own beside it, which the watcher takes in and removes, so nothing needs a lock.
type watchState string

// open returns an alerter with the saved book, if there is one.
func (s watchState) open() (*alert.Alerter, error) {
	name, _ := os.Hostname() // the notice can do without
	alerter := &alert.Alerter{From: cmp.Or(name, "a watcher")}
	text, err := textfile.Read(string(s), maxState)
	if s == "" || errors.Is(err, fs.ErrNotExist) {
		return alerter, nil
	} else if err = cmp.Or(err, alerter.Load(text)); err != nil {
		return nil, fmt.Errorf("cannot read the watcher's state in %s: %w; name another state_file, or remove this one to start afresh", s, err)
	}
	return alerter, nil
}

func (s watchState) save(alerter *alert.Alerter) error {
	if s == "" {
		return nil
	}
	var text []byte
	alerter.Change(func(b *alert.Book) { text, _ = json.Marshal(b) }) // plain data always marshals
	return textfile.Replace(string(s), text)
}

// orders returns the files that people have left, and what they say.
func (s watchState) orders() (files []string, orders []client.Alerts, err error) {
	entries, err := os.ReadDir(string(s) + ".orders")
	if s == "" || errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	}
	for _, entry := range entries {
		var order client.Alerts
		if file := filepath.Join(string(s)+".orders", entry.Name()); entry.Name()[0] != '.' { // which is still being written
			text, readErr := textfile.Read(file, maxState)
			err = errors.Join(err, cmp.Or(readErr, json.Unmarshal(text, &order)))
			files, orders = append(files, file), append(orders, order)
		}
	}
	return files, orders, err
}

// heed takes the orders into the book, and removes them once that is saved.
func (s watchState) heed(alerter *alert.Alerter) error {
	files, orders, err := s.orders()
	for i, order := range orders {
		alerter.Change(func(b *alert.Book) { b.Heed(order) })
		if err := s.save(alerter); err != nil {
			return err
		}
		err = errors.Join(err, os.Remove(files[i]))
	}
	return err
}

// watcherBook is the [alertBook] of a watcher on this machine, as of its last look.
type watcherBook struct {
	settings configs.Watch
	state    watchState
	book     alert.Book
	by       string
}

func openWatcherBook(file string) (*watcherBook, error) {
	settings, err := configs.LoadWatch(file)
	if err != nil {
		return nil, err
	}
	w := &watcherBook{settings: settings, state: watchState(settings.StateFile), by: "someone"}
	if me, err := user.Current(); err == nil {
		w.by = me.Username
	}
	// The watcher writes the file at each look, so an old one is no news that all is well.
	info, err := os.Stat(string(w.state))
	if err != nil || time.Since(info.ModTime()) > 2*settings.Alerts.Every.Duration()+5*time.Minute {
		return nil, fmt.Errorf(`no watcher has written %s lately; start "rigctl watch %s"`, w.state, file)
	}
	_, orders, _ := w.state.orders() // first, since the watcher moves them into the book; it is the one to report a bad one
	alerter, err := w.state.open()
	if err != nil {
		return nil, err
	}
	alerter.Change(func(b *alert.Book) { w.book = *b })
	for _, order := range orders {
		w.book.Heed(order)
	}
	return w, nil
}

func (w *watcherBook) leave(order client.Alerts, err error) error {
	order.Sender = w.by
	text, _ := json.Marshal(order) // plain data always marshals
	dir := string(w.state) + ".orders"
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return err
	}
	return textfile.Replace(filepath.Join(dir, ident.New()), text)
}

func (w *watcherBook) Alerts(context.Context) (client.Alerts, error) {
	list := client.Alerts{Alerts: w.book.Firing(time.Now()), Silences: w.book.InForce(time.Now()), Sender: "watcher", Receivers: []client.Receiver{}}
	for _, name := range slices.Sorted(maps.Keys(w.book.Accounts)) {
		list.Receivers = append(list.Receivers, client.Receiver{Name: name, Failure: w.book.Accounts[name].Failure})
	}
	return list, nil
}

func (w *watcherBook) AcknowledgeAlerts(_ context.Context, ids ...string) (seen client.Alerts, err error) {
	seen.Alerts, err = w.book.Acknowledge(ids, w.by, time.Now())
	return seen, w.leave(seen, err)
}

func (w *watcherBook) Silence(_ context.Context, wanted client.NewSilence) (client.Silence, error) {
	s, err := w.book.Silence(wanted, w.by, time.Now())
	return s, w.leave(client.Alerts{Silences: []client.Silence{s}}, err)
}

func (w *watcherBook) Unsilence(_ context.Context, id string) error {
	s, err := w.book.Unsilence(id, time.Now())
	return w.leave(client.Alerts{Silences: []client.Silence{s}}, err)
}

func (w *watcherBook) TestReceivers(ctx context.Context) (client.Receivers, error) {
	alerter, _ := watchState("").open() // without a file there is nothing to fail
	receivers, err := alert.Receivers(w.settings.Alerts, w.settings.Telegram, false)
	alerter.Configure(w.settings.Alerts, receivers)
	return client.Receivers{Receivers: alerter.Try(ctx)}, err
}
