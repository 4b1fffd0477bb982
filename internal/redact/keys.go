package redact

import (
	"regexp"
	"strings"
)

// minKeyBytes is the length of the shortest key in shapes.
const minKeyBytes = 20

// shapes are the keys that their issuers made recognisable. Each match holds the literal and only
// bytes that keyByte allows. Where a pattern has a group, that alone is the secret.
var shapes = [...]struct {
	literal string
	pattern func() *regexp.Regexp
}{
	{"rig_", lazy(`rig_[A-Z2-7]{26,}`)},
	{"rigjoin_", lazy(`rigjoin_[\w-]{40,}`)},
	{"sk-", lazy(`\bsk-(?:(?:ant|proj|svcacct|admin)-[\w-]{32,}|[\w-]*[[:alnum:]]{20}[\w-]*)`)}, // Anthropic, OpenAI
	{"gh", lazy(`gh[pousr]_[[:alnum:]]{30,}`)},
	{"github_pat_", lazy(`github_pat_\w{40,}`)},
	{"gl", lazy(`\bgl(?:pat|dt|rt|ptt|cbt|oas|soat|agent)-[\w-]{20,}(?:\.\w{2}\.\w{9,})?`)}, // GitLab
	{"xox", lazy(`\bxox[abeprs]-\d[\w-]{14,}`)},                                             // Slack
	{"xapp-", lazy(`\bxapp-\d-[\w-]{20,}`)},
	{"hooks.slack.com/", lazy(`hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{20,})`)},
	{"IA", lazy(`\bA[KS]IA[A-Z0-9]{16}\b`)}, // AWS
	{"AIza", lazy(`\bAIza[\w-]{35,}`)},      // Google
	{"GOCSPX-", lazy(`GOCSPX-[\w-]{20,}`)},
	{"ya29.", lazy(`\bya29\.[\w.-]{20,}[\w-]`)},
	{"k_", lazy(`\b[sr]k_(?:live|test)_[[:alnum:]]{16,}`)}, // Stripe
	{"whsec_", lazy(`whsec_[[:alnum:]+/]{24,}`)},
	{"hf_", lazy(`\bhf_[[:alnum:]]{30,}`)},
	{"npm_", lazy(`\bnpm_[[:alnum:]]{36,}`)},
	{":AA", lazy(`(?:\b|bot)(\d{6,12}:AA[\w-]{32,})`)}, // Telegram
	{"eyJ", lazy(`\beyJ[\w-]{8,}\.[\w-]{3,}\.[\w-]*`)}, // JWT
}

func keyByte(c byte) bool { return nameByte(c) || c == '.' || c == '/' || c == ':' || c == '+' }

// keys finds the shapes. Most text has few words that are long enough to look into.
func keys(text string) (found []span) {
	var end int
	for start := 0; start < len(text); start = end + 1 {
		if end = skip(text, start, keyByte); end-start < minKeyBytes {
			continue
		}
		start += escaped(text, start)
		word := text[start:end]
		for _, shape := range &shapes {
			if !strings.Contains(word, shape.literal) {
				continue
			}
			for _, m := range shape.pattern().FindAllStringSubmatchIndex(word, -1) {
				found = append(found, span{start + m[len(m)-2], start + m[len(m)-1]})
			}
		}
	}
	return found
}

// escaped counts the bytes of a word that belong to an escape before it, such as \n or %20.
func escaped(text string, word int) int {
	switch {
	case word > 0 && text[word-1] == '\\' && oneOf("nrt", text[word]):
		return 1
	case word > 0 && text[word-1] == '%' && oneOf("023", text[word]):
		return 2
	}
	return 0
}

// urlPasswords finds the password in scheme://user:password@host.
func urlPasswords(text string) (found []span) {
	const lead = "://"
	for at := index(text, lead, 0); at >= 0; at = index(text, lead, at+1) {
		start := at + len(lead)
		authority := text[start:skip(text, start, func(c byte) bool { return c > ' ' && !oneOf("/?\"`", c) })]
		colon, end := strings.IndexByte(authority, ':'), strings.LastIndexByte(authority, '@')
		if colon >= 0 && colon < end && !standIn(authority[colon+1:end]) {
			found = append(found, span{start + colon + 1, start + end})
		}
	}
	return found
}
