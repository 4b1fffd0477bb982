package configs

import (
	"path/filepath"
	"reflect"
	"strings"

	"github.com/rig/rig/internal/botapi"
)

// Watch is the configuration of rigctl watch.
type Watch struct {
	Contexts  []string  `yaml:"contexts" doc:"Saved contexts of hosts of one fleet; the first that answers speaks for all. Default: the daemon that rigctl would call."`
	StateFile Path      `yaml:"state_file" doc:"Where it keeps what fires and who has been told. Default: beside this file, ending in .state.json."`
	Telegram  *Telegram `yaml:"telegram" doc:"The bot that sends to Telegram: token_file and url."`
	Alerts    Notices   `yaml:"alerts" doc:"As in a host's file, without the ages, which the hosts judge."`
}

// DefaultWatch returns the configuration of a watcher that has no file, and only prints.
func DefaultWatch() Watch { return Watch{Alerts: defaultAlerts().Notices} }

// LoadWatch reads a watcher's configuration. The error of one that is refused is [Problems].
func LoadWatch(path string) (Watch, error) {
	w := DefaultWatch()
	doc, err := readDocument(path)
	if err != nil {
		return w, err
	} else if doc.root == nil {
		return w, Problems{{File: path, Message: "the file is empty; add alerts: {to: [...]}"}}
	}
	name := filepath.Base(path)
	w.StateFile = resolve(doc.dir, strings.TrimSuffix(name, filepath.Ext(name))+".state.json")
	var problems Problems
	s := newSection("", doc.place(doc.root), &problems)
	decoder{s, doc}.decodeStruct(doc.root, "", reflect.ValueOf(&w).Elem())
	if len(problems) == 0 && checkRequired(s, "telegram", reflect.ValueOf(w.Telegram)) {
		if checkNotices(s, &w.Alerts, doc.dir, w.Telegram); w.Telegram != nil {
			if s.check("telegram.url", botapi.CheckURL(w.Telegram.URL)); w.Telegram.People != nil {
				s.fail("telegram.people", "a watcher only sends, and it is rigd that listens; remove this key")
			}
		}
	}
	if len(problems) > 0 {
		return w, problems
	}
	return w, nil
}
