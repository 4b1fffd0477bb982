// Package nativejob is what rigd tells a run of the native runtime, as JSON on its standard input.
// The run answers as an agent CLI's driver does: on standard output, with reports on descriptor 3.
package nativejob

import (
	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/model"
)

// Job is one message or task.
type Job struct {
	ID    string
	Claim string // if it is a task
	// Fresh is false if the run before this one had the work, and neither finished it nor gave it up.
	Fresh bool

	System, Prompt string
	Conversation   string // in which memories of it belong

	Workflow string // that the task names, in place of a prompt
	Inputs   configs.Data
	Eval     *Eval // in place of either

	Spec     configs.Entity // with the active version of each routine
	Grants   []grant.Grant  // as far as the task leaves them
	Budgeted []string       // the units in which the entity or the task has a budget
	Hidden   []configs.Path // what no tool may read

	MaxCostUSD float64 // of this run; zero for no cap
	Circuits   model.Circuits
}

// Eval asks for each case of some versions of a routine to be run a number of times.
type Eval struct {
	Runs     int
	Versions []configs.Routine
}
