package redact

import "strings"

// The shortest values taken for secrets. Shorter ones are mostly counts and codes.
const (
	minPasswordBytes = 4
	minTokenBytes    = 8
)

// role is what a name says of its value.
type role int

const (
	plain         role = iota
	password           // people choose it, so it may be a word
	token              // a machine made it
	authorization      // a scheme comes first
)

func hasSuffix(name string, suffixes ...string) bool {
	for _, s := range suffixes {
		if len(name) >= len(s) && strings.EqualFold(name[len(name)-len(s):], s) {
			return true
		}
	}
	return false
}

// qualified reports whether name ends in last, after one of the qualifiers, however they are joined.
func qualified(name, last string, qualifiers ...string) bool {
	return hasSuffix(name, last) && hasSuffix(strings.TrimRight(name[:len(name)-len(last)], "_-"), qualifiers...)
}

// roleOf goes by the end of a name, so that token_file and max_tokens are plain.
func roleOf(name string) role {
	switch {
	case hasSuffix(name, "password", "passwd", "passphrase", "_pass", "_pwd"):
		return password
	case qualified(name, "token", "page", "next", "continuation", "bos", "eos", "pad", "unk", "fencing"):
		return plain
	case hasSuffix(name, "secret", "token", "secret_key_base"),
		qualified(name, "key", "api", "access", "secret", "private", "account", "auth", "signing", "encryption", "master"):
		return token
	case hasSuffix(name, "authorization"):
		return authorization
	}
	return plain
}

func blank(c byte) bool { return c == ' ' || c == '\t' }

// assignments finds the values in name=value and name: value, either side quoted or not.
func assignments(text string) (found []span) {
	for at := 0; at < len(text); at++ {
		if text[at] != '=' && text[at] != ':' {
			continue
		}
		end := skipBack(text, skipBack(text, at, blank), func(c byte) bool { return c == '"' || c == '\'' || c == '\\' })
		start := skipBack(text, end, nameByte)
		r := roleOf(text[start:end])
		if r == plain {
			continue
		}
		v := valueAfter(text, at, r)
		// A word after a colon is prose, unless the pair fills its line as in YAML.
		literal := v.quoted || text[at] == '=' && v.start == at+1 || r == password && fillsLine(text, span{start, v.end})
		secret := isSecret(text[v.start:v.end], r, literal)
		if secret {
			found = append(found, v.span)
		}
		if secret || !v.quoted { // each byte of a bare value is read once
			at = max(at, v.end-1)
		}
	}
	return found
}

func fillsLine(text string, s span) bool {
	before, after := skipBack(text, s.start, func(c byte) bool { return blank(c) || c == '-' }), skip(text, s.end, blank)
	return (before == 0 || text[before-1] == '\n') && (after == len(text) || oneOf("\r\n#", text[after]))
}

type value struct {
	span
	quoted bool
}

// valueAfter returns the value that follows a separator, which is empty if there is none.
func valueAfter(text string, separator int, r role) (v value) {
	at := separator + 1
	if strings.HasPrefix(text[separator:], ":=") || strings.HasPrefix(text[separator:], "=>") {
		at++
	} else if at < len(text) && text[at] == text[separator] { // a comparison or a scope
		return value{span: span{at, at}}
	}
	at = skip(text, at, blank)
	quote := ""
	for _, q := range [...]string{`"`, `'`, "`", `\"`} {
		if strings.HasPrefix(text[at:], q) {
			quote = q
		}
	}
	at += len(quote)
	if word := skip(text, at, nameByte); r != password && isScheme(text[at:word]) && word < len(text) && blank(text[word]) {
		at = skip(text, word, blank)
	} else if r == authorization {
		return value{span: span{at, at}}
	}
	if end := closing(text, at, quote); end >= 0 {
		return value{span{at, end}, true}
	}
	return value{span: span{at, bareEnd(text, at)}}
}

func isScheme(word string) bool {
	return strings.EqualFold(word, "bearer") || strings.EqualFold(word, "basic") || strings.EqualFold(word, "token")
}

// closing returns where a quote closes on this line, or -1.
func closing(text string, at int, quote string) int {
	for ; quote != "" && at < len(text) && text[at] != '\n'; at++ {
		if strings.HasPrefix(text[at:], quote) {
			return at
		}
		if text[at] == '\\' {
			at++
		}
	}
	return -1
}

// bareEnd returns the end of a value without quotes. A password may hold & or ; so these end it
// only before another pair.
func bareEnd(text string, start int) int {
	end := start
	for ; end < len(text) && text[end] > ' ' && !oneOf("\"'`\\", text[end]); end++ {
		if !oneOf("&;,", text[end]) {
			continue
		}
		if next := skip(text, end+1, nameByte); next < len(text) && oneOf("=:", text[next]) {
			break
		}
	}
	for end > start && oneOf(".,;)]}", text[end-1]) && !strings.HasSuffix(text[:end], Mark) {
		end--
	}
	return end
}
