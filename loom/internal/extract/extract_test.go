package extract

import (
	"fmt"
	"strings"
	"testing"
)

func TestASummaryKeepsWhatIsRareInAFifthOfTheBytes(t *testing.T) {
	var episodes []Episode
	for i := range 50 {
		episodes = append(episodes, Episode{Text: fmt.Sprintf("Polled the feed. It had %d items, and that was all.", i)})
	}
	episodes[30] = Episode{Author: "Ann", Text: "Oh, it is. The disk failed with EIO on /dev/sdb."}
	got := Summary(episodes).Summary
	if !strings.Contains(got, "Ann: ") || !strings.Contains(got, "EIO on /dev/sdb") || strings.Count(got, "Polled") != 1 || len(got) > 50*len(episodes[49].Text)/shrink {
		t.Errorf("the summary is\n%s", got)
	}
}

func TestAReplyIsHeldToItsLimits(t *testing.T) {
	fact := `"` + strings.Repeat("é", maxFact) + `\u0000"`
	d, err := Read(`{"summary": "`+strings.Repeat("s", 2*maxSummary)+`", "facts": [`+strings.Repeat(fact+",", 20)+`""]}`, []Episode{{Text: "x"}})
	if err != nil || len(d.Summary) > maxSummary || len(d.Facts) != maxFacts || len(d.Facts[0].Text) > maxFact {
		t.Errorf("%v, %d bytes and %d facts", err, len(d.Summary), len(d.Facts))
	}
}
