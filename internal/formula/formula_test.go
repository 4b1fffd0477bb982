package formula

import (
	"strings"
	"testing"
)

func TestAValueKeepsItsTypeAndIsNeverReadAgain(t *testing.T) {
	scope := Scope{"a": Decode([]byte(`{"n": 9007199254740993, "list": [1, 2.5], "text": "${{ a.n }} <b>"}`))}
	for template, want := range map[string]string{
		`"${{ a.n }}"`:                `9007199254740993`,
		`{"k": ["${{ a.list }}", 1]}`: `{"k":[[1,2.5],1]}`,
		`"${{ [keys(a), values({z: 1, y: 2, x: 3}), toPairs({k: 1})] }}"`: `[["list","n","text"],[3,2,1],[["k",1]]]`,
		`"${{ a.text }}"`:                       `"${{ a.n }} <b>"`,
		`"${{ a.list }} and ${{ a.text }}"`:     `"[1,2.5] and ${{ a.n }} <b>"`,
		`"${{ a.list[0] % 2 }}${{ a.absent }}"`: `"1null"`,
	} {
		value, err := Fill(Decode([]byte(template)), scope)
		if text, _ := Encode(value); err != nil || string(text) != want {
			t.Errorf("%s gives %s and %v, want %s", template, text, err, want)
		}
	}
}

func TestWhatIsUnknownUnboundedOrUnrepeatableIsRefused(t *testing.T) {
	names := Names{"steps": {"first"}, "item": nil}
	for expression, want := range map[string]string{
		"steps.frist": `did you mean "first"`, "inputs.x": "inputs is not known", "$env": "not known", "1 +": "unexpected token", "now()": "now is not available",
		"let a = 1; 2": "let is not", `reduce(1..99, #acc + #acc, "x")`: "reduce is not", strings.Repeat("1+", 400) + "1": "nodes", "${{ item": "has no }}",
	} {
		if err := Check(Whole(expression), names); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %s", expression, err, want)
		}
	}
	if err := Check(Whole("steps.first.any.depth + item.any"), names); err != nil {
		t.Error(err)
	}
	if _, err := Fill(Whole("map(1..999999, 1..999999)"), Scope{}); err == nil {
		t.Error("an expression may take any amount of memory")
	}
}
