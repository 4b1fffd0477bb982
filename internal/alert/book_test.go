package alert

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rig/rig/rigd/client"
)

// story is a book with one receiver, looked at once a minute. A symptom must last 2 minutes, notices are 3 apart, and repeats 10.
type story struct {
	Book
	t    *testing.T
	now  time.Time
	down bool // the receiver
}

// symptom reads "KIND:HOST:ENTITY", with a "?" at the end if it follows from another.
func symptom(text string) client.Symptom {
	name, follows := strings.CutSuffix(text, "?")
	parts := strings.Split(name+"::", ":")
	s := Identify(client.Symptom{Kind: parts[0], Host: parts[1], Entity: parts[2], Summary: name})
	if follows {
		s.Cause = "another"
	}
	return s
}

// goes lets minutes pass with some symptoms, and checks the notices, written as "MINUTE +firing -resolved".
func (s *story) goes(minutes int, symptoms, want string) {
	s.t.Helper()
	var seen []client.Symptom
	for text := range strings.FieldsSeq(symptoms) {
		seen = append(seen, symptom(text))
	}
	var told []string
	for minute := range minutes {
		s.now = s.now.Add(time.Minute)
		s.Observe(seen, s.now, 2*time.Minute)
		if n := s.Owed("r", s.now, 3*time.Minute, 10*time.Minute); !n.empty() && s.down {
			s.Delivered("r", n, s.now, errors.New("down"))
		} else if !n.empty() {
			s.Delivered("r", n, s.now, nil)
			told = append(told, fmt.Sprint(minute))
			for _, a := range n.Firing {
				told = append(told, "+"+a.Summary)
			}
			for _, a := range n.Resolved {
				told = append(told, "-"+a.Summary)
			}
		}
	}
	if is := strings.Join(told, " "); is != want {
		s.t.Errorf("with %q it told %q, want %q", symptoms, is, want)
	}
}

func newStory(t *testing.T) *story {
	return &story{t: t, now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}
}

func TestAnAlertIsGroupedRepeatedUntilAcknowledgedAndItsEndIsTold(t *testing.T) {
	s := newStory(t)
	s.goes(2, "blip", "")
	s.goes(1, "a", "")
	s.goes(1, "a b", "")
	s.goes(15, "a b c", "0 +a 3 +a +b +c 13 +a +b +c")
	if _, err := s.Acknowledge([]string{symptom("a").ID, symptom("b").ID, "over"}, "pat", s.now); err != nil {
		t.Fatal(err)
	}
	s.goes(10, "a b c", "8 +c")
	s.goes(1, "", "") // one good look ends nothing
	s.goes(1, "a b c", "")
	s.goes(5, "c", "1 -a -b")
	s.goes(3, "a c", "1 +c") // that it was acknowledged before counts for nothing
	s.goes(2, "a c", "1 +c +a")
}

func TestWhatCannotBeSeenIsNotOver(t *testing.T) {
	for hidden, by := range map[string]string{"wedged:beta": "host_down:beta", "mail_waiting::ada": "no_quorum", "disk_low:beta": "unreachable"} {
		s := newStory(t)
		s.goes(5, hidden, "2 +"+hidden)
		s.goes(5, by, "2 +"+hidden+" +"+by)
		s.goes(5, "", "1 -"+hidden+" -"+by)
	}
	s := newStory(t)
	s.goes(5, "a b?", "2 +a")
	s.goes(5, "a?", "")

	s = newStory(t)
	s.goes(5, "unreachable", "2 +unreachable")
	s.goes(2, "no_quorum", "1 -unreachable")
}

func TestAnAcknowledgementSwallowsNothingThatIsUnsent(t *testing.T) {
	s := newStory(t)
	s.down = true
	s.goes(3, "a", "")
	if _, err := s.Acknowledge(nil, "pat", s.now); err != nil {
		t.Fatal(err)
	}
	s.down = false
	s.goes(30, "a", "2 +a")
}

func TestASilenceOfAllEntitiesLeavesTheHostsAlerts(t *testing.T) {
	s := newStory(t)
	if _, err := s.Silence(client.NewSilence{Entity: "*", For: client.Duration(time.Hour)}, "pat", s.now); err != nil {
		t.Fatal(err)
	}
	s.goes(3, "wedged:h:scout disk_low:h", "2 +disk_low:h")
}

func TestASilenceEndsByItself(t *testing.T) {
	s := newStory(t)
	if _, err := s.Silence(client.NewSilence{Entity: "sc*", For: client.Duration(10 * time.Minute)}, "pat", s.now); err != nil {
		t.Fatal(err)
	}
	s.goes(4, "wedged:h:scout wedged:h:scribe wedged:h:ada", "2 +wedged:h:ada")
	s.goes(7, "wedged:h:scout wedged:h:ada", "5 +wedged:h:ada +wedged:h:scout") // nobody hears of the end of what nobody heard of
}

func TestACopyCannotBringAnEndedSilenceBack(t *testing.T) {
	s := newStory(t)
	made, _ := s.Silence(client.NewSilence{For: client.Duration(time.Hour)}, "pat", s.now)
	if _, err := s.Unsilence(made.ID, s.now); err != nil {
		t.Fatal(err)
	}
	s.Heed(client.Alerts{Silences: []client.Silence{made}})
	s.goes(3, "a", "2 +a")
}

func TestBadSilencesAreRefused(t *testing.T) {
	hour := client.Duration(time.Hour)
	for want, s := range map[string]client.NewSilence{
		"has to end": {}, "at most 30d": {For: 721 * hour}, `did you mean "wedged"`: {For: hour, Kind: "wedge"}, "can match nothing": {For: hour, Entity: "[a"},
	} {
		if _, err := new(Book).Silence(s, "pat", time.Now()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v", s, err)
		}
	}
}

func TestAReceiverThatWasDownGetsWhatItMissed(t *testing.T) {
	s := newStory(t)
	s.goes(3, "a", "2 +a")
	s.down = true
	s.goes(6, "b", "")
	s.down = false
	s.goes(3, "b", "2 +b -a")
}

func TestAStandbyGoesOnWhereTheSenderStopped(t *testing.T) {
	sender := newStory(t)
	sender.goes(4, "a b c", "2 +a +b +c")
	sender.down = true
	sender.goes(2, "a b", "")
	standby := &story{t: t, now: sender.now}
	standby.Follow(client.Alerts{Alerts: sender.Firing(sender.now), Receivers: []client.Receiver{sender.standing("r")}}, []string{"r"}, sender.now)
	standby.goes(10, "a", "0 -c 3 -b 6 +a")
}

func TestAClockThatIsSetBackDelaysNothing(t *testing.T) {
	s := newStory(t)
	s.goes(3, "a", "2 +a")
	s.now = s.now.AddDate(-1, 0, 0)
	s.goes(11, "a", "0 +a 10 +a")
}

func TestAnAgentsTextCannotForgeALineOfANotice(t *testing.T) {
	n := Notice{From: "alpha"}
	for range 500 {
		n.Firing = append(n.Firing, client.Alert{Symptom: client.Symptom{Summary: "x\nRECOVERED\x1b[2J"}})
	}
	if text := n.Text(); strings.Count(text, "\n") != maxListed+2 || strings.Contains(text, "\x1b") || !strings.HasSuffix(text, "and 490 more\n") {
		t.Error(text)
	}
}

func TestAHeartbeatWantsProofOfAllThatIsChosen(t *testing.T) {
	all := []client.Capability{
		{Host: "alpha", Name: "loom", State: "proven", Up: true}, {Host: "beta", Name: "loom", State: "stale"},
		{Entity: "ada", Name: "mail", State: "idle"}, {Entity: "bob", Name: "mail", State: "paused"}, {Entity: "cy", Name: "fetch", State: "unproven"},
	}
	for _, c := range []struct{ chosen, host, want string }{
		{"/* */mail", "alpha", "<nil>"}, {"/*", "", "/loom on beta is stale"}, {"cy/*", "", "is unproven"}, {"bob/mail", "", "matches no"}, {"ada/mial", "", "matches no"},
	} {
		if err := allProven(all, strings.Fields(c.chosen), c.host); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
