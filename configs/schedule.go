package configs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rig/rig/internal/calendar"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/unit"
)

// Schedule gives an entity work at some times, or when a webhook is called.
type Schedule struct {
	Name     string   `yaml:"name" required:"true" doc:"Unique within the entity."`
	Cron     string   `yaml:"cron" doc:"Five fields, as in 0 7 * * mon-fri, or @daily."`
	Timezone string   `yaml:"timezone" doc:"Of cron, as in Europe/Berlin. Default: UTC."`
	Every    Duration `yaml:"every" doc:"An interval, from 100ms."`
	At       string   `yaml:"at" doc:"One time, in RFC 3339."`
	Webhook  *Webhook `yaml:"webhook" doc:"In place of a time: whenever POST /hooks/ENTITY/NAME is called with the secret."`

	Body  string `yaml:"body" doc:"Of the mail or the task. A webhook's own body follows it. Default: the schedule's name."`
	Queue string `yaml:"queue" doc:"Add a task to this queue. Default: mail the entity."`

	Workflow string `yaml:"workflow" doc:"In place of body and queue: run this workflow of the entity." json:",omitempty"`
	Inputs   Data   `yaml:"inputs" doc:"Of the workflow. A webhook's JSON body gives the others." json:",omitempty"`

	Missed   string  `yaml:"missed" enum:"once,skip,all" doc:"For slots that passed while nothing ran: work once, not at all, or for each. Default: once."`
	Overlap  string  `yaml:"overlap" enum:"skip,allow" doc:"For a slot whose predecessor's work is unfinished. Default: skip."`
	Precheck Command `yaml:"precheck" doc:"Runs as the entity before each slot: exit 0 goes ahead, 1 skips it, and all else is a failure."`
}

// Webhook says how a caller from outside is known.
type Webhook struct {
	SecretFile Path `yaml:"secret_file" required:"true" doc:"A file with 16 characters or more, which the caller sends as a bearer token, or signs with."`
}

const (
	minInterval     = Duration(100 * time.Millisecond)
	maxScheduleBody = 64 << 10
)

// Check returns what is wrong with a schedule, wherever it comes from.
func (s Schedule) Check() error {
	kinds := len(slices.DeleteFunc([]bool{s.Cron != "", s.Every != 0, s.At != "", s.Webhook != nil}, func(given bool) bool { return !given }))
	_, atErr := unit.ParseTime(s.At)
	switch {
	case kinds != 1:
		return errors.New("a schedule has exactly one of cron, every, at and webhook")
	case s.Timezone != "" && s.Cron == "":
		return errors.New("only cron has a timezone; remove it")
	case s.Every != 0 && s.Every < minInterval:
		return fmt.Errorf("every is too short; the least is %s", minInterval)
	case s.At != "" && atErr != nil:
		return fmt.Errorf("at is %.40q; write a time with its offset, as in 2026-01-02T15:04:05Z", s.At)
	case s.Webhook != nil && (s.Missed != "" || s.Overlap != "" || s.Precheck != nil):
		return errors.New("a webhook has no slots; remove missed, overlap and precheck")
	case !slices.Contains([]string{"", "once", "skip", "all"}, s.Missed) || !slices.Contains([]string{"", "skip", "allow"}, s.Overlap):
		return errors.New("missed is once, skip or all, and overlap is skip or allow")
	case s.Missed == "all" && s.Overlap == "skip":
		return errors.New("missed: all gives work for every slot, and overlap: skip would drop it again; remove one")
	case s.Workflow != "" && s.Body+s.Queue != "", s.Inputs != "" && (s.Workflow == "" || s.Inputs.Object() == nil):
		return errors.New("a schedule has either a body and a queue, or a workflow and its inputs as keys with values")
	case s.Body != "" && strings.TrimSpace(s.Body) == "":
		return errors.New("body is blank; give something to do, or leave it out")
	case s.Cron != "":
		if _, err := calendar.Parse(s.Cron, s.Timezone); err != nil {
			return err
		}
	}
	return cmp.Or(ident.CheckName(s.Name), ident.CheckName(cmp.Or(s.Queue, s.Name)), ident.CheckText("body", s.Body, maxScheduleBody))
}

// checkWorkflow returns what would keep the schedule from running its workflow.
func (s Schedule) checkWorkflow(e *Entity) error {
	if s.Workflow == "" {
		return nil
	}
	routine, err := e.Routine(s.Workflow)
	if err != nil {
		return err
	}
	w, err := routine.Workflow()
	if err == nil && s.Webhook == nil {
		_, err = w.CheckInputs(string(s.Inputs))
	}
	return err
}

func checkSchedules(s *section, e Entity) {
	schedules := e.Schedules
	for i, schedule := range schedules {
		s.check(item("schedules", i), cmp.Or(schedule.Check(), schedule.checkWorkflow(&e)))
		if slices.ContainsFunc(schedules[:i], func(other Schedule) bool { return other.Name == schedule.Name }) {
			s.fail(item("schedules", i)+".name", "the entity already has a schedule %q; rename one", schedule.Name)
		}
	}
}
