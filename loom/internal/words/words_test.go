package words

import (
	"slices"
	"strings"
	"testing"
)

// Stored memories are indexed by these very terms, so a change here needs a migration.
func TestTermsStayAsTheyWereStored(t *testing.T) {
	for text, want := range map[string]string{
		"She's been running; he didn't":    "she been run he not",
		"went buying children's libraries": "go buy child librari",
		"src/user_store.go:42":             "src user store userstor go 42 src/userstore userstore/go go/42 src/userstore/go/42",
		"parseHTTPResponse URLs":           "pars http respons parsehttprespons url",
		"E1234 9FCEB02D0A c++":             "e 1234 e1234 9fceb02 9fceb02d0a c++ c",
		"Straße ÉTÉ ｆｕｌｌ soft\u00adware":   "strass ete full softwar",
		"東京のPC 猫":                          "東 東京 京 京の pc 猫",
		"हिंदी":                            "हिंदी",
	} {
		var got []string
		for _, term := range Split(text) {
			got = append(got, term.Text)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q gives %q; want %q", text, strings.Join(got, " "), want)
		}
	}
}

func TestSentencesEndAtStopsAndLinesButNotInsideNames(t *testing.T) {
	want := []string{"See app.log.", "Why?", "a line", "好。", "v1.2"}
	if got := Sentences("See app.log. Why? a line\n\n好。v1.2"); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
