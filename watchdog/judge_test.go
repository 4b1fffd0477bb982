package watchdog

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/proc"
)

// play gives a judge one reading a second, and returns the first finding with its second.
//
//	. idle   # one core   + 60% of it   8 eight cores   p one core, with progress
//	b progress   M over the memory limit   T stopped   ~ idle, after a gap
func play(rules configs.Wedge, seconds string) string {
	start := time.Unix(1e9, 0)
	j, r := judge{graceFrom: start, watched: start}, reading{}
	for i, c := range seconds {
		r.at, r.tree.RSS, r.tree.Processes = start.Add(time.Duration(i)*time.Second), 1, []proc.Process{{State: byte(c)}}
		r.tree.CPU += time.Duration(map[rune]int{'#': 1000, 'p': 1000, '+': 600, '8': 8000}[c]) * time.Millisecond
		switch c {
		case 'p', 'b':
			r.progress = r.at
		case 'M':
			r.tree.RSS = 2 << 30
		case '~':
			j.restart(r.at)
		}
		if found := j.observe(r, rules); len(found) > 0 {
			return fmt.Sprint(found[0].rule, " at ", i)
		}
	}
	return ""
}

func TestRulesFireOnlyOnSustainedEvidence(t *testing.T) {
	const three = configs.Duration(3 * time.Second)
	all := configs.Wedge{CPU: &configs.CPURule{Above: 80, For: three}, RSS: &configs.RSSRule{Above: 1 << 30, For: three}, FrozenFor: three}
	graced, silent := all, configs.Wedge{SilentFor: three}
	graced.Grace = three
	for _, c := range []struct {
		name          string
		rules         configs.Wedge
		seconds, want string
	}{
		{"idle for ever", all, strings.Repeat(".", 100), ""},
		{"spinning", all, "..####", "cpu at 4"},
		{"spinning on a loaded host", all, ".##+#", "cpu at 3"},
		{"busy below the limit", all, ".++++++++", ""},
		{"a burst on many cores", all, ".8......", ""},
		{"busy with progress", all, ".##p##p##p", ""},
		{"progress that stops", all, ".#p####", "cpu at 5"},
		{"busy while starting", graced, "######.", ""},
		{"busy past the grace", graced, "########", "cpu at 6"},
		{"heavy", all, ".MMMM", "rss at 4"},
		{"heavy now and then", all, ".MMM.MMM.", ""},
		{"frozen", all, ".TTTT", "frozen at 4"},
		{"thawed in time", all, ".TTT.TTT", ""},
		{"silent from the start", silent, ".....", "silent at 3"},
		{"silent after a beat", silent, "..b....", "silent at 5"},
		{"silent while nobody listened", silent, "..~..b", ""},
		{"silent after the grace", configs.Wedge{SilentFor: three, Grace: three}, "........", "silent at 6"},
		{"no rules", configs.Wedge{}, "########TTTTTTMMMMMM", ""},
	} {
		if got := play(c.rules, c.seconds); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
