package configs

import (
	"cmp"
	"path/filepath"
	"time"

	"github.com/rig/rig/internal/calendar"
)

// Backup says when backups are made, and what becomes of them.
type Backup struct {
	Dir      Path     `yaml:"dir" required:"true" doc:"A directory for backups alone, best on another disk."`
	Cron     string   `yaml:"cron" doc:"Five fields, as in 30 3 * * *, or @daily."`
	Timezone string   `yaml:"timezone" doc:"Of cron, as in Europe/Berlin. Default: UTC."`
	Every    Duration `yaml:"every" min:"1s" max:"366d" doc:"An interval, in place of cron."`
	Keep     int      `yaml:"keep" min:"1" max:"1000" doc:"How many backups stay in dir. Default: 7."`
	Command  Command  `yaml:"command" doc:"Copies each backup off the host. It runs as rigd's user, with the path in RIG_BACKUP."`
	Timeout  Duration `yaml:"timeout" min:"100ms" max:"24h" doc:"For writing a backup, and again for the command. Default: 1h."`
	Within   Duration `yaml:"within" min:"1s" doc:"How old the last backup may be before the capability backup falls. Default: the longest time between two slots, plus timeout."`

	CommandDir Path `yaml:"-"` // that of the configuration
}

func (b *Backup) preset() { b.Keep, b.Timeout = 7, Duration(time.Hour) }

// After returns the first slot after a backup that was made at last.
func (b *Backup) After(last time.Time) time.Time {
	if b.Cron == "" {
		return last.Add(b.Every.Duration())
	}
	slots, _ := calendar.Parse(b.Cron, b.Timezone) // checked with the configuration
	return slots.Next(last)
}

func checkBackup(s *section, c *Config) {
	b := c.Backup
	if b == nil {
		return
	}
	gap := b.Every
	switch slots, err := calendar.Parse(b.Cron, b.Timezone); {
	case (b.Cron == "") == (b.Every == 0):
		s.fail("backup", `give exactly one of cron and every, as in "every: 6h"`)
	case b.Cron == "" && b.Timezone != "":
		s.fail("backup.timezone", "only cron has a timezone; remove it")
	case b.Cron != "":
		s.check("backup.cron", err)
		gap = longestGap(slots)
	}
	if b.Within != 0 && b.Within <= gap {
		s.fail("backup.within", "slots are up to %s apart, so the capability would fall between them; make this longer", gap)
	}
	if b.Dir.Within(c.DataDir) {
		s.fail("backup.dir", "this is inside data_dir, and would be lost with it; name another directory, best on another disk")
	} else if c.DataDir.Within(b.Dir) {
		s.fail("backup.dir", "this holds data_dir; name a directory for backups alone")
	}
	b.Within = cmp.Or(b.Within, gap+b.Timeout)
	dir, err := filepath.Abs(filepath.Dir(s.places["backup"].file))
	s.check("backup", err)
	b.CommandDir = Path(dir)
}

// longestGap looks at one fixed year, or as much of it as has 10,000 slots, so that a file always means the same.
func longestGap(slots calendar.Cron) (gap Duration) {
	slot := slots.Next(time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC))
	for n, end := 0, slot.AddDate(1, 0, 0); n < 10_000 && !slot.IsZero() && slot.Before(end); n++ {
		next := slots.Next(slot)
		gap, slot = max(gap, Duration(next.Sub(slot))), next
	}
	return gap
}
