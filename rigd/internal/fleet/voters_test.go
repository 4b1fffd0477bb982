package fleet

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/rig/rig/rigd/internal/replica"
)

// hostsOf reads words such as "a+" (a voter), "b+!" (one that is down) and "c-" (leaving).
func hostsOf(text string) (hosts []Host, alive func(Host) bool) {
	for word := range strings.FieldsSeq(text) {
		h := Host{ID: word[:1], Name: word[:1], State: Active, Voter: strings.Contains(word, "+"), Report: Report{Version: word}}
		if strings.Contains(word, "-") {
			h.State = Leaving
		}
		hosts = append(hosts, h)
	}
	return hosts, func(h Host) bool { return !strings.Contains(h.Version, "!") }
}

func TestVotersAreOddAndChangeAsLittleAsTheyCan(t *testing.T) {
	for text, want := range map[string]string{
		"a+": "a", "a b+": "b", "a+ b c": "abc", "a+ b c!": "a", "a b+ c+ d+": "bcd", "a+ b c d e f": "abcde",
		"a+ b+ c+! d": "abc", "a+- b": "b", "a+- b+ c+": "b", "a+! b+- c+": "c", "a+- b+ c+ d": "bcd", "a+! b+! c+": "", "a+- b!": "",
	} {
		if got := strings.Join(slices.Sorted(slices.Values(chooseVoters(hostsOf(text)))), ""); got != want {
			t.Errorf("%q has the voters %q, want %q", text, got, want)
		}
	}
}

func TestEveryChangeOfVotersKeepsAQuorumUp(t *testing.T) {
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		var words []string
		for i := range 2 + random.IntN(6) {
			words = append(words, fmt.Sprint(string(rune('a'+i)), []string{"", "+"}[random.IntN(2)], []string{"", "", "", "!", "-"}[random.IntN(5)]))
		}
		hosts, alive := hostsOf(strings.Join(words, " "))
		var members []replica.Member
		for _, h := range hosts {
			members = append(members, replica.Member{ID: h.ID, Voter: h.Voter, Reachable: alive(h)})
		}
		voters := chooseVoters(hosts, alive)
		if _, _, survives := replica.Tolerance(members); survives < 0 || voters == nil {
			continue // nothing can be, or is, decided
		}
		for i := range hosts {
			hosts[i].Voter = slices.Contains(voters, hosts[i].ID)
		}
		v := &View{Hosts: hosts}
		for id := nextMisfit(v, members, alive); id != ""; id = nextMisfit(v, members, alive) {
			members[slices.IndexFunc(members, func(m replica.Member) bool { return m.ID == id })].Voter = v.host(id).Voter
			if _, _, survives := replica.Tolerance(members); survives < 0 {
				t.Fatalf("seed %d: %v has no quorum after the change of %s", seed, words, id)
			}
		}
		if n, _, _ := replica.Tolerance(members); n != 1 && n != 3 && n != 5 {
			t.Fatalf("seed %d: %v ends with %d voters", seed, words, n)
		}
	}
}

func TestAnInvitationSurvivesWrappingButNoTypingMistake(t *testing.T) {
	want := Invitation{Address: "[fd00::1]:7421", pin: [32]byte{1, 2}, secret: [16]byte{3}}
	token := want.String()
	if got, err := ParseInvitation(" " + token[:40] + "\r\n" + token[40:] + "\n"); got != want {
		t.Errorf("got %+v, %v", got, err)
	}
	for i := range len(token) - 1 { // the last character has bits to spare
		for _, bad := range []string{token[:i], token[:i] + string(token[i]^1) + token[i+1:]} {
			if _, err := ParseInvitation(bad); err == nil {
				t.Errorf("%q was accepted", bad)
			}
		}
	}
}
