package configs

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/textfile"
)

// Overrides replace a file's host settings. An empty field replaces nothing.
type Overrides struct {
	Host    string
	DataDir string // a relative path starts at the working directory
	Listen  string
}

// Find returns the first of $RIG_CONFIG, ./rig.yaml, the user's rig/rig.yaml and
// /etc/rig/rig.yaml that is set or exists.
func Find() (string, error) {
	if path := os.Getenv("RIG_CONFIG"); path != "" {
		return path, nil
	}
	paths := []string{"rig.yaml"}
	if dir, err := os.UserConfigDir(); err == nil {
		paths = append(paths, filepath.Join(dir, "rig", "rig.yaml"))
	}
	paths = append(paths, "/etc/rig/rig.yaml")
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf(`found no configuration at %s; name one with --config, or write one with "rigctl init"`, strings.Join(paths, ", "))
}

// ContextsFile returns where rigctl saves this user's addresses and tokens, or "" if the user has no home.
func ContextsFile() string {
	dir, err := os.UserConfigDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "rig", "contexts.json")
}

// DataDir returns the data directory that a file names, whatever else is wrong
// with the file. A daemon can thus be reached while its configuration is broken.
func DataDir(path string) (string, error) {
	text, err := textfile.Read(path, maxFileBytes)
	if err != nil {
		return "", err
	}
	doc, err := parseDocument(path, text)
	if err != nil { // the one line that matters may still be good
		doc, err = parseDocument(path, dataDirLine.Find(text))
	}
	if n := lookup(doc.root, "data_dir"); n != nil && n.Value != "" {
		return string(resolve(doc.dir, n.Value)), nil
	}
	return string(resolve(doc.dir, "data")), err
}

var dataDirLine = regexp.MustCompile(`(?m)^data_dir:.*$`)

// Load reads a configuration and the files that it includes. The error of a
// configuration that is refused is [Problems].
func Load(path string, overrides Overrides) (*Config, error) {
	doc, err := readDocument(path)
	if err != nil {
		return nil, err
	}
	if doc.root == nil {
		// Most likely caught in mid-save; accepting it at a reload would stop every agent.
		return nil, Problems{{File: path, Message: `the file is empty; write "entities: []" to run nothing`}}
	}
	l := &loader{main: doc, config: defaultConfig(doc.dir)}
	host := newSection("", doc.place(doc.root), &l.problems)
	decoder{host, doc}.decodeStruct(doc.root, "", reflect.ValueOf(&l.config).Elem(), "entities", "defaults", "include")
	l.readDefaults()
	l.readEntities(doc, lookup(doc.root, "entities"))
	l.readIncludes(host)
	l.override(host, overrides)
	if len(l.problems) == 0 { // what could not be read would only be reported again as missing
		l.complete()
		checkHost(host, &l.config)
		checkEntities(l.sections, l.config.Entities)
		checkTelegram(host, &l.config)
		checkNotices(host, &l.config.Alerts.Notices, doc.dir, l.config.Telegram)
	}
	if len(l.problems) > 0 {
		return nil, l.problems
	}
	return &l.config, nil
}

type loader struct {
	main     document
	config   Config
	defaults *yaml.Node
	sections []*section // one for each of config.Entities
	problems Problems
}

func (l *loader) readDefaults() {
	if l.defaults = lookup(l.main.root, "defaults"); l.defaults == nil {
		return
	}
	s := newSection("defaults", l.main.place(l.defaults), &l.problems)
	decoder{s, l.main}.decode(l.defaults, "", reflect.ValueOf(&Entity{}).Elem(), "")
	if s.has("name") {
		s.fail("name", "entities cannot share a name; remove this key")
	}
}

func (l *loader) readEntities(doc document, list *yaml.Node) {
	if list == nil || isNull(list) {
		return
	}
	if list.Kind != yaml.SequenceNode {
		newSection("entities", doc.place(list), &l.problems).fail("",
			`expected a list, found %s; start each entity with "- name: "`, describe(list))
		return
	}
	for i, n := range list.Content {
		if len(l.sections) == maxEntities {
			newSection("entities", doc.place(n), &l.problems).fail("", "a host has at most %d entities; use more hosts", maxEntities)
			return
		}
		l.readEntity(doc, n, i)
	}
}

func (l *loader) readEntity(doc document, n *yaml.Node, index int) {
	label := item("entities", index)
	if name := lookup(n, "name"); name != nil && ident.CheckName(name.Value) == nil {
		label = "entities[" + name.Value + "]"
	}
	e := DefaultEntity()
	e.Process.Dir = Path(cmp.Or(doc.dir, "/"))
	s := newSection(label, doc.place(n), new(Problems)) // faults in the defaults are reported once, by readDefaults
	if l.defaults != nil {
		decoder{s, l.main}.decode(l.defaults, "", reflect.ValueOf(&e).Elem(), "")
	}
	s.problems = &l.problems
	before := len(l.problems)
	decoder{s, doc}.decode(n, "", reflect.ValueOf(&e).Elem(), "")
	understood := len(l.problems) == before // a misspelt mode or runtime would make its every key look out of place
	for _, key := range []string{"command", "instances", "after", "hosts", "wedge", "restart"} {
		if e.Mode == External && lookup(n, key) != nil {
			s.fail(key, "an external entity has no process; remove this key, or the mode")
		}
	}
	completeWork(s, &e, func(key string) bool { return understood && lookup(n, key) != nil })
	l.config.Entities, l.sections = append(l.config.Entities, e), append(l.sections, s)
}

func (l *loader) readIncludes(host *section) {
	var patterns []string
	if n := lookup(l.main.root, "include"); n != nil {
		decoder{host, l.main}.decode(n, "include", reflect.ValueOf(&patterns).Elem(), "")
	}
	read := map[string]bool{filepath.Join(l.main.dir, filepath.Base(l.main.file)): true}
	for i, pattern := range patterns {
		files, err := l.match(pattern)
		host.check(item("include", i), err)
		l.config.Sources.addPattern(l.main.dir, pattern)
		for _, file := range files {
			if !read[file] {
				read[file] = true
				l.readIncluded(file)
			}
		}
	}
	for _, file := range slices.Sorted(maps.Keys(read)) {
		l.config.Sources.Files = append(l.config.Sources.Files, Path(file))
	}
}

func (l *loader) match(pattern string) ([]string, error) {
	if !strings.ContainsAny(pattern, "*?[") {
		file := string(resolve(l.main.dir, pattern))
		if _, err := os.Stat(file); err != nil {
			return nil, fmt.Errorf("%w; correct the path, or use a pattern such as entities.d/*.yaml", err)
		}
		return []string{file}, nil
	}
	literal := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace(l.main.dir)
	files, err := filepath.Glob(string(resolve(literal, pattern)))
	if err != nil || len(files) > maxIncluded {
		return nil, fmt.Errorf("the pattern is malformed, or matches more than %d files; write it as in entities.d/*.yaml", maxIncluded)
	}
	// Editors keep their locks and backups in hidden files.
	return slices.DeleteFunc(files, func(f string) bool { return strings.HasPrefix(filepath.Base(f), ".") }), nil
}

func (l *loader) readIncluded(file string) {
	doc, err := readDocument(file)
	switch problems, refused := errors.AsType[Problems](err); {
	case refused:
		l.problems = append(l.problems, problems...)
	case err != nil:
		l.problems = append(l.problems, Problem{File: file, Message: err.Error()})
	case doc.root != nil:
		l.readListed(doc)
	}
}

// readListed reads a file of "entities:", of a bare list, or of one entity. Other keys are read elsewhere.
func (l *loader) readListed(doc document, others ...string) {
	switch {
	case doc.root.Kind != yaml.MappingNode:
		l.readEntities(doc, doc.root)
	case lookup(doc.root, "name") != nil:
		l.readEntities(doc, &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{doc.root}})
	default:
		s := newSection("", doc.place(doc.root), &l.problems)
		decoder{s, doc}.decodeStruct(doc.root, "", reflect.ValueOf(struct{}{}), append(others, "entities")...)
		l.readEntities(doc, lookup(doc.root, "entities"))
	}
}

func (l *loader) override(host *section, o Overrides) {
	for key, value := range map[string]string{"host": o.Host, "listen": o.Listen, "data_dir": o.DataDir} {
		if value != "" {
			host.places[key] = place{file: "flags or environment"}
		}
	}
	l.config.Host, l.config.Listen = cmp.Or(o.Host, l.config.Host), cmp.Or(o.Listen, l.config.Listen)
	if o.DataDir != "" {
		dir, err := filepath.Abs(o.DataDir)
		host.check("data_dir", err)
		l.config.DataDir = Path(dir)
	}
}

// complete fills in the defaults that depend on other values.
func (l *loader) complete() {
	w := &l.config.Watchdog
	w.ProveEvery = cmp.Or(w.ProveEvery, max(6*w.Interval, Duration(2*time.Second)))
	for i := range l.config.Entities {
		e := &l.config.Entities[i]
		if e.Mode == External {
			e.Instances, e.After, e.Hosts, e.Process.Command = 0, nil, nil, nil
		}
		if e.Lease = cmp.Or(e.Lease, l.config.Fleet.Lease); !e.Movable() {
			e.Lease = 0
		}
		if r := &e.Restart; !l.sections[i].has("restart.max_cooldown") {
			r.MaxCooldown = max(r.MaxCooldown, r.Cooldown)
		} else if !l.sections[i].has("restart.cooldown") {
			r.Cooldown = min(r.Cooldown, r.MaxCooldown)
		}
		if e.Wedge.Probe != nil {
			e.Wedge.Probe.Probe.complete(10 * time.Second)
		}
		for _, c := range e.Capabilities {
			c.complete()
		}
	}
}
