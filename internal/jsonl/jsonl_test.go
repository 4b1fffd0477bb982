package jsonl

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
)

const testLimit = 200

// read returns "LINE JSON" or "LINE! cause" for each record.
func read(t *testing.T, r io.Reader) (got []string) {
	t.Helper()
	for record, err := range Records(r, testLimit) {
		if err != nil {
			t.Fatal(err)
		}
		if record.Err != nil {
			got = append(got, fmt.Sprintf("%d! %v", record.Line, record.Err))
			continue
		}
		var compact bytes.Buffer
		if err := json.Compact(&compact, record.JSON); err != nil || record.JSON[0] != '{' || len(record.JSON) > testLimit {
			t.Fatalf("accepted %q: %v", record.JSON, err)
		}
		got = append(got, fmt.Sprintf("%d %s", record.Line, &compact))
	}
	return got
}

type example struct{ name, text, want string }

func examples() []example {
	const a, b = `{"a":1}`, `{"b":2}`
	const both, cut = "1 " + a + "|2 " + b, "! it is cut short"
	utf16 := func(order unicode.Endianness) string {
		text, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(a + "\r\n" + b)
		return text
	}
	nested := func(depth int) string {
		return `{"a":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}"
	}
	sized := func(n int) string { return `{"a":"` + strings.Repeat("x", n-8) + `"}` }
	return []example{
		{"empty", "", ""},
		{"empty array", " [ ]\n", ""},
		{"no final newline", a + "\n" + b, both},
		{"marks from cat", bom + a + "\r\n\x1a" + bom + b + "\r\n\x1a", both},
		{"UTF-16LE", utf16(unicode.LittleEndian), both},
		{"UTF-16BE", utf16(unicode.BigEndian), both},
		{"lone CR", a + "\r" + b + "\r", both},
		{"blank lines", "\n \r\n\t" + a, "3 " + a},
		{"separators", "\x1e" + a + "\n\x1e" + b + "\n", both},
		{"trailing commas", a + ",\n" + b + ",\n", both},
		{"one line", a + b + " " + a, "1 " + a + "|1 " + b + "|1 " + a},
		{"arrays", "[" + a + "]\n[" + b + ",]", both},
		{"jq", "[\n  {\n    \"a\": [\n      {}\n    ]\n  },\n  {\n    \"b\": 2\n  }\n]\n", `2 {"a":[{}]}|7 ` + b},
		{"cuddled", "[{\n \"a\": 1\n}, {\n \"b\": 2\n}]", "1 " + a + "|3 " + b},
		{"no indentation", "{\n\"a\": [\n{\n},\n1\n]\n}\n" + b, `1 {"a":[{},1]}|8 ` + b},
		{"brackets in strings", `{"a":"}\"{\\"}`, `1 {"a":"}\"{\\"}`},
		{"cut, then junk", "{\"a\":\noops\n" + b, "1" + cut + `|2! "oops" is not a JSON object|3 ` + b},
		{"cut in an array", "[{\"a\":[\n " + b + ",\n {\"a\":\"x\n]", "1" + cut + "|2 " + b + "|3" + cut},
		{"cut in a one-line array", `[{"a":1,` + b + "]", "1" + cut + "|1 " + b},
		{"cut before a separator", "{\"a\":\"x\x1e" + b, "1" + cut + "|1 " + b},
		{"cut before a mark", "{\"a\":\n" + bom + b, "1" + cut + "|2 " + b},
		{"cut jq", "{\n  \"a\":\n{\n  \"b\": 2\n}", "1" + cut + "|3 " + b},
		{"fault in jq", "{\n  \"a\": \"x,\n  \"c\": [\n    {}\n  ]\n}\n" + b, "1! it is not valid JSON at line 2|7 " + b},
		{"array never closed", "[\n" + a + ",\n", "2 " + a + "|1! the array that begins here is never closed"},
		{"not objects", "null\n[1,2]\n\"x\"\n// " + a + "\n" + b, `1! "null" is not|2! "1" is not|3! "\"x\"" is not|4! "// {|5 ` + b},
		{"bad element", `[` + a + `,["x,",{}],` + b + `]`, "1 " + a + `|1! "[|1 ` + b},
		{"little is echoed", "password is hunter2", `1! "password is " is not`},
		{"Latin-1", bom + "{\"a\":\"caf\xe9\"}\n" + b, "1! it is not UTF-8|2 " + b},
		{"duplicate", `{"a":1,"a":2}` + "\n" + b, `1! it has the key "a" twice|2 ` + b},
		{"comma inside", `{"a":1,}` + "\n" + b, "1! it is not valid JSON: invalid character|2 " + b},
		{"depth", nested(maxDepth+1) + "\n" + nested(maxDepth), "1! it is nested more than 32|2 " + nested(maxDepth)},
		{"size", sized(testLimit+1) + "\n" + sized(testLimit), "1! it is larger than|2 " + sized(testLimit)},
	}
}

func TestRecordsAsPeopleSaveThem(t *testing.T) {
	for _, e := range examples() {
		got := read(t, iotest.OneByteReader(strings.NewReader(e.text)))
		want := strings.FieldsFunc(e.want, func(r rune) bool { return r == '|' })
		ok := len(got) == len(want)
		for i := 0; ok && i < len(got); i++ {
			ok = strings.HasPrefix(got[i], want[i])
		}
		if !ok {
			t.Errorf("%s:\n got %q\nwant %q", e.name, got, want)
		}
	}
}

func TestALineCutAnywhereSparesTheNext(t *testing.T) {
	const whole = `{"text": "a \"b\" é \\", "tags": ["x", {"y": [1, null]}], "z": {}}`
	for _, newline := range []string{"\n", "\r\n", "\r"} {
		for n := 1; n < len(whole); n++ {
			got := read(t, strings.NewReader(whole[:n]+newline+whole[:n]+newline+`{"a":1}`))
			if len(got) != 3 || !strings.HasPrefix(got[0], "1!") || !strings.HasPrefix(got[1], "2!") || got[2] != `3 {"a":1}` {
				t.Errorf("cut to %q: %q", whole[:n], got)
			}
		}
	}
}

func TestAFailedReadIsNotABadLine(t *testing.T) {
	broken := errors.New("connection reset")
	var got []error
	for record, err := range Records(io.MultiReader(strings.NewReader("{}\n{\"a\":"), iotest.ErrReader(broken)), testLimit) {
		got = append(got, errors.Join(record.Err, err))
	}
	if len(got) != 2 || got[0] != nil || !errors.Is(got[1], broken) || got[1].Error() != broken.Error() {
		t.Errorf("got %v", got)
	}
}

func TestLongInputIsNotHeld(t *testing.T) {
	for _, piece := range []string{`{"a":`, "[", " ", "x", "{\"a\n \""} {
		text := "{\"a\":[" + strings.Repeat(piece, 1<<20/len(piece))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := read(t, strings.NewReader(text))
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; used > 1<<18 || len(got) != 1 {
			t.Errorf("%q: %d bytes, %d records", piece, used, len(got))
		}
	}
}

func FuzzRecords(f *testing.F) {
	for _, e := range examples() {
		f.Add(e.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, record := range read(t, strings.NewReader(text)) {
			if len(record) > testLimit+20 {
				t.Errorf("too much is echoed: %s", record)
			}
		}
		var object map[string]any
		if json.Unmarshal([]byte(text), &object) == nil && object != nil {
			pretty, _ := json.MarshalIndent(object, "", " ")
			if got := read(t, bytes.NewReader(pretty)); len(got) != 1 {
				t.Errorf("%s was read as %q", pretty, got)
			}
		}
	})
}
