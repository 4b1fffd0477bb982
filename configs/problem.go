package configs

import (
	"fmt"
	"slices"
	"strings"
)

// maxProblems bounds the problems that one error lists.
const maxProblems = 20

// Problem is one fault in a configuration.
type Problem struct {
	File    string
	Line    int    // zero when the fault is not on one line
	Key     string // as in "entities[scout].wedge.grace"
	Message string // what is wrong, then the remedy
}

func (p Problem) String() string {
	place := p.File
	if p.Line > 0 {
		place += fmt.Sprintf(":%d", p.Line)
	}
	parts := slices.DeleteFunc([]string{place, p.Key, p.Message}, func(s string) bool { return s == "" })
	return strings.Join(parts, ": ")
}

// Problems is the error of a refused configuration.
type Problems []Problem

func (ps Problems) Error() string {
	var lines []string
	for _, p := range ps[:min(len(ps), maxProblems)] {
		lines = append(lines, p.String())
	}
	if len(ps) > maxProblems {
		lines = append(lines, fmt.Sprintf("and %d more", len(ps)-maxProblems))
	}
	return strings.Join(lines, "\n")
}

func (ps Problems) orNil() error {
	if len(ps) == 0 {
		return nil
	}
	return ps
}

type place struct {
	file string
	line int
}

// section is a part of a configuration, the host's settings or one entity, with
// the place at which each of its keys was set.
type section struct {
	label    string // leads the keys in messages
	places   map[string]place
	problems *Problems
}

func newSection(label string, start place, problems *Problems) *section {
	return &section{label, map[string]place{"": start}, problems}
}

func (s *section) has(key string) bool {
	_, ok := s.places[key]
	return ok
}

// itemOrWhole returns the key of an item of a list, or that of the list if its one item was written without it.
func (s *section) itemOrWhole(key string, i int) string {
	if s.has(item(key, i)) {
		return item(key, i)
	}
	return key
}

// fail records a problem at the key's place, or else at its nearest parent's.
func (s *section) fail(key, format string, args ...any) {
	parent := key
	for !s.has(parent) {
		parent = parent[:max(0, strings.LastIndexAny(parent, ".["))]
	}
	s.failAt(s.places[parent], key, format, args...)
}

func (s *section) failAt(at place, key, format string, args ...any) {
	*s.problems = append(*s.problems, Problem{at.file, at.line, join(s.label, key), fmt.Sprintf(format, args...)})
}

// check records err, if there is one.
func (s *section) check(key string, err error) {
	if err != nil {
		s.fail(key, "%v", err)
	}
}

func join(parent, key string) string {
	if parent == "" || key == "" {
		return parent + key
	}
	return parent + "." + key
}

func item(key string, i int) string { return fmt.Sprintf("%s[%d]", key, i) }
