// Package logfile writes and reads the files that hold an instance's output.
//
// A file is plain text with one record a line, so grep and tail work on it:
//
//	2026-01-02T15:04:05.000Z out a line of standard output
//	2026-01-02T15:04:05.001Z err+the start of a line, which the next err record continues
//	2026-01-02T15:04:06.000Z rig a note from the keeper
//
// In a flood, the lines after the first few of one write have a tab in place of the
// time and stream that they share, so that the budget and the CPU go to the output.
//
// Files are named INSTANCE.SEQUENCE.log and are never renamed, so a reader cannot
// lose its place to a rotation. The writer is part of the keeper, so it stays small.
package logfile

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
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
	ditto       = '\t'
	// floodBytes is how much of one write is stamped line by line.
	floodBytes = 4 << 10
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

// eachFile treats what cannot be listed as absent. It goes around package os,
// whose poller and finalizers would add to the memory of every keeper.
func eachFile(dir string, visit func(instance, sequence int)) {
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	var names []string
	for entries := make([]byte, 1<<10); ; {
		n, _ := unix.ReadDirent(fd, entries)
		if n <= 0 {
			break
		}
		_, _, names = unix.ParseDirent(entries[:n], -1, names)
	}
	for _, name := range names {
		numbers, isLog := strings.CutSuffix(name, ".log")
		first, second, _ := strings.Cut(numbers, ".")
		instance, firstErr := strconv.Atoi(first)
		if sequence, err := strconv.Atoi(second); isLog && firstErr == nil && err == nil {
			visit(instance, sequence)
		}
	}
}
