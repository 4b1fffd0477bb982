package loom_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/loom"
)

func TestRecallFindsWhatAgentsStore(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		asked := map[string][]string{
			"wrote /var/log/rig/app.log":                       {"/var/log/rig/app.log", "app.log", "log/rig"},
			"read /var/app/rig/log.txt":                        {"log.txt", `\var\app\rig`},
			"got ORA-00942 and then 0x80070005":                {"ORA-00942", "ora00942", "0x80070005"},
			"it failed with ERR_CONN_RESET (E1234)":            {"ERR_CONN_RESET", "conn reset", "e1234", "1234"},
			"merged 9fceb02d0ae598e95dc970b74767f19372d61af8":  {"9fceb02", "9FCEB02D0AE5", "9fceb02d0ae598e95dc970b74767f19372d61af8"},
			"renamed get_user_by_id":                           {"get_user_by_id", "getUserById", "getuserbyid"},
			"the user id is what we get":                       nil,
			"fixed parseHTTPResponse":                          {"parseHTTPResponse", "parse_http_response", "http responses"},
			"lunch at the café in Łódź, Straße 5":              {"CAFE", "cafe\u0301", "lodz", "strasse"},
			"明日は東京で会議があります":                                    {"東京", "会議はいつですか"},
			"京都のサーバーが落ちた":                                      {"サーバー", "ｻｰﾊﾞｰ", "京都"},
			"我的猫不喜欢数据库":                                        {"数据库", "猫", "猫叫什么"},
			"서울에서 배포했다":                                        {"서울", "배포"},
			"She bought the children a C++ book 🚀":             {"what did she buy for the child?", "c++", "🚀"},
			"why the deploys failed on staging, and who is it": {"deploy failing", "who is", `staging" OR terms: NEAR(*`},
		}
		for text := range asked {
			f.episodes(text)
			f.write(loom.Draft{Entity: "other", Text: text + " elsewhere"})
		}
		for want, queries := range asked {
			for _, q := range queries {
				if hits := f.recall(loom.Query{Text: q}).Hits; len(hits) == 0 || hits[0].Text != want {
					t.Errorf("%q finds %q; want %q first", q, texts(hits), want)
				}
			}
		}
		for _, q := range []string{"elsewhere", "foo-bar it's", `"*-^`, "\u0301", "x'ff'", "'; DROP TABLE memories; --", strings.Repeat("zz/y_", 1600)} {
			f.expect(loom.Query{Text: q}, "")
		}
	})
}

func FuzzAnyQueryIsSafe(z *testing.F) {
	for _, seed := range []string{`a" OR "b`, "NEAR(a b) AND NOT ^c*", "on 31 february 2024", "2024-13-45", "ー", "a''''b", "\ufdfa\u200d"} {
		z.Add(seed)
	}
	f := embedded(z)
	f.write(loom.Draft{Text: "a b c", Conversation: "c"})
	z.Fuzz(func(t *testing.T, q string) {
		q = strings.ReplaceAll(strings.ToValidUTF8(q[:min(len(q), 8000)], ""), "\x00", "")
		if _, err := f.Recall(t.Context(), entity("scout"), loom.Query{Entity: "scout", Text: q, Explain: true}); err != nil {
			t.Error(err)
		}
	})
}

func TestScoresUseOnlyTheEntitysOwnStatisticsAndAddUp(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		for _, turn := range [][2]string{{"Ann", "Which port does billing use?"}, {"Bo", "It has been 8443 since last week."}, {"Ann", "Thanks."}} {
			f.write(loom.Draft{Author: turn[0], Text: turn[1], Conversation: "c"})
		}
		f.episodes("the port is closed", "lunch")
		q := loom.Query{Text: "When did Bo change the billing port?", Explain: true}
		before := f.recall(q).Hits
		if !strings.HasPrefix(before[0].Text, "It has been 8443") || len(before) != 4 {
			t.Errorf("the answer does not inherit from its question: %s", texts(before))
		}
		for i := range 10 {
			f.write(loom.Draft{Entity: "other", Text: fmt.Sprint("billing billing and many more words ", i)})
		}
		q.Explain = false
		for i, h := range f.recall(q).Hits {
			score := 0.0
			for _, part := range before[i].Parts {
				score += part.Value
			}
			for _, factor := range before[i].Factors {
				score *= factor.Value
			}
			if math.Abs(score-*h.Score) > 1e-9 || score == 0 {
				t.Errorf("%q scores %g beside another entity, and was explained as %g", h.Text, *h.Score, score)
			}
		}
	})
}

func TestADateInTheQueryFindsThatDay(t *testing.T) {
	f := embedded(t)
	for _, at := range []time.Time{time.Date(2026, 3, 4, 9, 0, 0, 0, time.UTC), time.Date(2026, 6, 3, 9, 0, 0, 0, time.UTC), f.now.Add(-day), f.now} {
		f.write(loom.Draft{Text: fmt.Sprint("deployed number ", at.YearDay()), At: at})
	}
	for q, want := range map[string]string{
		"what happened on 4 March, 2026?": "63", "deploy on June 3rd": "154", "2026-06": "154", "deploys in March": "63", "yesterday": "14",
	} {
		if hits := f.recall(loom.Query{Text: q}).Hits; len(hits) == 0 || hits[0].Text != "deployed number "+want {
			t.Errorf("%q finds %q", q, texts(hits))
		}
	}
}

func TestFiltersHoldWithAndWithoutWords(t *testing.T) {
	each(t, func(_ *testing.T, f *fixture) {
		start := f.now
		first := f.inRun("r1").write(loom.Draft{Text: "note a", Conversation: "c", Author: "Ann", Tags: []string{"x", "y z"}, At: start.Add(-2 * time.Hour)})
		f.write(loom.Draft{Text: "note b", Conversation: "c", Key: "k", Tags: []string{"y"}, At: start.Add(-time.Hour), Sources: []string{first}})
		f.write(loom.Draft{Text: "note c", Tier: loom.Semantic, Key: "j"})
		for filter, want := range map[loom.Filter]string{
			{Tag: "y z"}: "note a", {Tag: "z"}: "", {Author: "Ann"}: "note a", {Author: "scout", Tier: loom.Episodic}: "note b", {Run: "r1"}: "note a",
			{Key: "k"}: "note b", {Key: "j", Tier: loom.Semantic}: "note c", {Source: first}: "note b", {Conversation: "c", Tag: "y"}: "note b",
			{Since: start.Add(-time.Hour), Until: start}: "note b", {Proposed: true}: "",
		} {
			f.expect(loom.Query{Filter: filter}, want)
			f.expect(loom.Query{Filter: filter, Text: "note"}, want)
		}
	})
}

func TestPagesHoldEachMemoryOnce(t *testing.T) {
	f := embedded(t)
	f.load("scout", 250, func(i int) loom.Draft {
		return loom.Draft{Text: fmt.Sprint("word ", i, strings.Repeat(" pad", i%7)), Conversation: fmt.Sprint(i / 9), Tags: []string{fmt.Sprint("t", i)}}
	})
	f.expect(loom.Query{Text: "word", Filter: loom.Filter{Tag: "t6"}}, "word 6"+strings.Repeat(" pad", 6))
	for _, text := range []string{"", "word"} {
		q, seen := loom.Query{Text: text, Page: store.Page{Limit: 60}}, map[string]int{}
		for more := true; more; more = q.Page.Cursor != "" {
			page := f.recall(q)
			for _, h := range page.Hits {
				if seen[h.ID]++; seen[h.ID] > 1 {
					t.Errorf("query %q gives %q twice", text, h.Text)
				}
			}
			q.Page.Cursor = page.Next
		}
		if len(seen) != 250 {
			t.Errorf("query %q gives %d", text, len(seen))
		}
	}
}
