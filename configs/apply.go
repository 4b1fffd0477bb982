package configs

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// ParseApplied reads a file of entities that are meant for the whole fleet. It has the forms of
// an included file, and may have defaults. Relative paths start at dir; if that is empty, as for
// a file on another machine, they are refused. lease is for the entities that set none.
func ParseApplied(file, dir, text string, lease Duration) ([]Entity, error) {
	doc, err := parseDocument(file, []byte(text))
	if err != nil {
		return nil, err
	}
	if doc.dir = dir; doc.root == nil {
		return nil, Problems{{File: file, Message: `the file is empty; write "entities: []" to declare nothing`}}
	}
	l := &loader{main: doc, config: Config{Fleet: Fleet{Lease: lease}}}
	if doc.root.Kind == yaml.MappingNode && lookup(doc.root, "name") == nil {
		l.readDefaults()
	}
	if l.readListed(doc, "defaults"); len(l.problems) == 0 {
		l.complete()
		checkEntities(l.sections, l.config.Entities)
	}
	for i, e := range l.config.Entities {
		if e.Mode == External {
			l.sections[i].fail("mode", "an external entity belongs to one host; declare it in that host's configuration")
		} else if !e.Movable() {
			l.sections[i].fail("hosts", "an applied entity must say where it may run; add hosts, as in hosts: [alpha, beta]")
		} else if c := e.Process.Command; dir == "" && !l.sections[i].has("dir") && len(c) > 0 && strings.Index(c[0], "/") > 0 {
			l.sections[i].fail("command", "this file is on another machine, so a path cannot start at it; give dir, or the full path on the hosts")
		}
	}
	if len(l.problems) > 0 {
		return nil, l.problems
	}
	return l.config.Entities, nil
}

// Change is one key that differs between two specs. A value is empty if the key is not set.
type Change struct{ Key, Old, New string }

// Changes lists the differences between two specs, by key.
func Changes(before, after Entity) (changes []Change) {
	old, next := map[string]string{}, map[string]string{}
	flatten(old, "", reflect.ValueOf(before))
	flatten(next, "", reflect.ValueOf(after))
	flattenRoutines(old, before)
	flattenRoutines(next, after)
	keys := slices.Concat(slices.Collect(maps.Keys(old)), slices.Collect(maps.Keys(next)))
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		if old[key] != next[key] && key != "name" {
			changes = append(changes, Change{key, old[key], next[key]})
		}
	}
	return changes
}

// flatten adds each value under v to out, as a configuration would have it.
func flatten(out map[string]string, key string, v reflect.Value) {
	switch v = reflect.Indirect(v); {
	case !v.IsValid():
	case v.Kind() == reflect.Struct:
		for name, field := range fieldsOf(v.Type()) {
			flatten(out, join(key, name), v.FieldByIndex(field.Index))
		}
	case v.Kind() == reflect.Map:
		for name, value := range v.Seq2() {
			out[join(key, name.String())] = exactly(value)
		}
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Struct:
		for i := range v.Len() {
			flatten(out, item(key, i), v.Index(i))
		}
	case v.Kind() == reflect.Slice && v.Len() > 0:
		var items []string
		for i := range v.Len() {
			items = append(items, exactly(v.Index(i)))
		}
		out[key] = "[" + strings.Join(items, ", ") + "]"
	case v.Kind() != reflect.Slice && (v.Kind() != reflect.String || v.Len() > 0):
		out[key] = exactly(v)
	}
}

func flattenRoutines(out map[string]string, e Entity) {
	for _, r := range e.Native.Routines {
		out[r.Kind+"s."+r.Name] = fmt.Sprintf("version %d (%.4x)", r.Version, sha256.Sum256(fmt.Append(nil, r)))
	}
}

// exactly writes a value in its short form, unless that would round it.
func exactly(v reflect.Value) string {
	text := fmt.Sprint(v.Interface())
	if v.Kind() == reflect.String {
		if text == "" || strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r == ',' || r == '"' }) {
			return strconv.Quote(text)
		}
		return text
	}
	switch n, _ := parseNumber(text, v.Type()); value := v.Interface().(type) {
	case Duration:
		if Duration(n) != value {
			return value.Duration().String()
		}
	case Bytes:
		if Bytes(n) != value {
			return strconv.FormatInt(int64(value), 10)
		}
	case Percent:
		return strconv.FormatFloat(float64(value), 'f', -1, 64) + "%"
	}
	return text
}
