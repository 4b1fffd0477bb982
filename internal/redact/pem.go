package redact

import "strings"

const (
	pemBegin = "-----BEGIN "
	pemLabel = `[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----`
	pemBreak = `(?:\r|\n|\\+[rn])`
	pemGap   = `(?:[ \t]|` + pemBreak + `)`
	pemData  = `[[:alnum:]+/=]`
)

var (
	pemHead = lazy(`^` + pemBegin + pemLabel)
	pemFoot = lazy(`-----END ` + pemLabel)
	// pemBody tells a key from a sentence that names its first and last lines.
	pemBody = lazy(pemBreak + `|` + pemData + `{16}`)
	// pemRest is what remains of a key that was cut off: headers, long lines, and one short line.
	pemRest = lazy(`^((?:` + pemGap + `*(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\r\n\\]*|` + pemData + `{16,}))*)` +
		`(?:(` + pemBreak + `+[ \t]*` + pemData + `+)(?:$|["']|` + pemBreak + `))?`)
)

// privateKeys finds PEM blocks. One without a last line ends with its data, so what follows is kept.
func privateKeys(text string) (found []span) {
	var next int
	for start := index(text, pemBegin, 0); start >= 0; start = next {
		block := text[start:]
		if next = index(text, pemBegin, start+len(pemBegin)); next >= 0 {
			block = text[start:next]
		}
		if !strings.Contains(block, "PRIVATE KEY") {
			continue
		}
		head := len(pemHead().FindString(block))
		if head == 0 {
			continue
		}
		if n := pemLength(block[head:]); n > 0 {
			found = append(found, span{start, start + head + n})
		}
	}
	return found
}

// pemLength returns how much of what follows a key's first line belongs to the key.
func pemLength(body string) int {
	if foot := pemFoot().FindStringIndex(body); foot != nil && pemBody().MatchString(body[:foot[0]]) {
		return foot[1]
	}
	if m := pemRest().FindStringSubmatchIndex(body); m != nil {
		return max(m[3], m[5])
	}
	return 0
}
