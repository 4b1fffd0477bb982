// Package logfile writes and reads the files that hold an instance's output.
//
// A file is plain text with one record a line, so grep and tail work on it:
//
//	2026-01-02T15:04:05.000Z out a line of standard output
//	2026-01-02T15:04:05.001Z err+the start of a line, which the next err record continues
//	2026-01-02T15:04:06.000Z rig a note from the keeper
//
// Files are named INSTANCE.SEQUENCE.log and are never renamed, so a reader cannot
// lose its place to a rotation. The writer is part of the keeper, so it stays small.
package logfile

import (
	"os"
	"slices"
	"strconv"
	"strings"
)

// Stream says where a record came from.
type Stream string

// The streams.
const (
	Stdout Stream = "out"
	Stderr Stream = "err"
	Notes  Stream = "rig"
)

const (
	timeLayout  = "2006-01-02T15:04:05.000Z"
	prefixBytes = len(timeLayout) + len(" out ")
	continues   = '+'
	// maxText bounds a record. A longer line is stored as several.
	maxText = 16 << 10
)

// StartNote returns the note that opens a run's output.
func StartNote(run string) string { return "run " + run + " started" }

// series is the files of one instance.
type series struct {
	dir      string
	instance int
}

func (s series) path(sequence int) string {
	digits := strconv.Itoa(sequence)
	return s.dir + "/" + strconv.Itoa(s.instance) + "." + "000000"[min(len(digits), 6):] + digits + ".log"
}

// sequences returns the numbers of the files that exist, oldest first.
func (s series) sequences() (found []int) {
	eachFile(s.dir, func(instance, sequence int) {
		if instance == s.instance {
			found = append(found, sequence)
		}
	})
	slices.Sort(found)
	return found
}

func eachFile(dir string, visit func(instance, sequence int)) {
	f, err := os.Open(dir)
	if err != nil {
		return
	}
	defer f.Close()
	names, _ := f.Readdirnames(-1) // what could not be listed is treated as absent
	for _, name := range names {
		numbers, isLog := strings.CutSuffix(name, ".log")
		first, second, _ := strings.Cut(numbers, ".")
		instance, firstErr := strconv.Atoi(first)
		if sequence, err := strconv.Atoi(second); isLog && firstErr == nil && err == nil {
			visit(instance, sequence)
		}
	}
}
