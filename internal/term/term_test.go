package term

import "testing"

func TestControlCharactersAreShownAndNotObeyed(t *testing.T) {
	for _, c := range []struct{ in, text, line string }{
		{"plain é 日本語 👩‍💻", "plain é 日本語 👩‍💻", "plain é 日本語 👩‍💻"},
		{"\x1b]0;title\a\x1b[2J", `\x1b]0;title\a\x1b[2J`, `\x1b]0;title\a\x1b[2J`},
		{"a\r\nb\tc", "a\\r\nb\tc", `a\r\nb\tc`},
		{"\u009b31m \u202egnp.exe", `\u009b31m \u202egnp.exe`, `\u009b31m \u202egnp.exe`},
		{"\x9b31m", "\ufffd31m", "\ufffd31m"},
	} {
		if text, line := Text(c.in), Line(c.in); text != c.text || line != c.line {
			t.Errorf("%q: got %q and %q, want %q and %q", c.in, text, line, c.text, c.line)
		}
	}
}

func TestVisibleSpellsOutAllThatCouldHideText(t *testing.T) {
	const want = `a b` + "\n\t" + `é\u200b\u3164\u034f\u00a0\u2800\udb40\udd68`
	if got := Visible("a b\n\té\u200b\u3164\u034f\u00a0\u2800\U000e0168"); got != want {
		t.Errorf("got %s", got)
	}
}
