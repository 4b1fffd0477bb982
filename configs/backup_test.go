package configs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestABackupSectionGivesItsFreshnessOrIsRefused(t *testing.T) {
	for keys, want := range map[string]string{
		"dir: b, every: 6h":                               "within 7h",
		"dir: b, cron: '0 3 * * mon-fri', timeout: 30m":   "within " + Duration((72*60+30)*60e9).String(),
		"dir: b, cron: '@daily', timezone: Europe/Berlin": "within " + Duration(26*3600e9).String(),
		"every: 6h":                                   "backup.dir: this key is required",
		"dir: b":                                      "exactly one of cron and every",
		"dir: b, every: 1h, cron: '@daily'":           "exactly one of cron and every",
		"dir: b, every: 1h, timezone: UTC":            "only cron has a timezone",
		"dir: b, cron: '61 * * * *'":                  "cannot use the schedule",
		"dir: b, cron: '0 3 * * mon-fri', within: 2d": "would fall between them",
		"dir: b, every: 1h, keep: 0":                  "the least is 1",
		"dir: data/backups, every: 1h":                "inside data_dir",
	} {
		path := filepath.Join(t.TempDir(), "rig.yaml")
		if err := os.WriteFile(path, []byte("backup: {"+keys+"}"), 0o600); err != nil {
			t.Fatal(err)
		}
		c, err := Load(path, Overrides{})
		if err == nil && "within "+c.Backup.Within.String() != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %+v and %v, want %q", keys, c, err, want)
		}
	}
}
