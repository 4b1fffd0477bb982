package redact

import (
	"crypto/rand"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

// filler makes up the random part of a key, so that this file holds none.
func filler(n int) string { return strings.Repeat("aB3dE6gH9", n)[:n] }

func check(t *testing.T, text, want string, declared ...string) {
	t.Helper()
	got, n := Text(text, declared)
	if marks := strings.Count(want, Mark) - strings.Count(text, Mark); got != want || n != marks {
		t.Errorf("Text(%q) = %q, %d; want %q, %d", text, got, n, want, marks)
	}
	if again, n := Text(got, declared); again != got || n != 0 {
		t.Errorf("a second run made %q of %q, and counted %d", again, got, n)
	}
}

func TestKeysAreKnownByShape(t *testing.T) {
	for _, key := range []string{
		"rig_" + rand.Text(), "rigjoin_" + filler(88), "sk-" + filler(48), "sk-" + "ant-api03-" + filler(90),
		"sk-" + "proj-" + strings.Repeat("aB3_x-", 9), "ghp_" + filler(36), "github_pat_" + filler(82), "glpat-" + filler(20),
		"xoxb-" + "1234-5678-" + filler(24), "xapp-" + "1-" + filler(40), "AKIA" + strings.Repeat("Q7", 8),
		"AIza" + filler(35), "GOCSPX-" + filler(28), "ya29." + filler(60), "sk_" + "live_" + filler(24), "whsec_" + filler(32),
		"hf_" + filler(34), "npm_" + filler(36), "123456789:" + "AA" + filler(33),
		"eyJ" + filler(20) + ".eyJ" + filler(30) + "." + filler(43),
	} {
		for _, around := range []string{"§", "use §.", `"a\n§\n"`, "é§é", "KEY=§ (§)", "q%3D§", "token: §"} {
			check(t, strings.ReplaceAll(around, "§", key), strings.ReplaceAll(around, "§", Mark))
		}
	}
}

func TestSecretsAreKnownByPlace(t *testing.T) {
	for _, c := range [][2]string{
		{"https://hooks.slack.com/services/§ posts", "T01/B02/" + filler(24)},
		{"https://api.telegram.org/bot§/getMe", "123456789:" + "AA" + filler(33)},
		{"postgres://app:§@db:5432/x", "p@ss:w#rd"},
		{"redis://:§@cache", "abc"},
		{`curl -H "Authorization: Bearer §" x`, filler(12)},
		{`{"authorization": "Basic §"}`, "dXNlcjpw" + "YXNz"},
		{"export DB_PASSWORD=§ && run", "swordfish"},
		{"PGPASSWORD=§", "a&b;c,d"},
		{"db:\n  password: §\n  port: 1", "swordfish"},
		{"the password: §, for now", "hunter2"},
		{`{"password":"§","user":"bo"}`, `two \"words\"`},
		{`{\"apiKey\": \"§\"}`, filler(16)},
		{`password = '§'`, "pässwörd"},
		{`password="§`, "cutoff"},
		{`secret := "§"`, filler(16)},
		{"GET /x?access_token=§&page=2", filler(16)},
		{"Server=a;Password=§;User=b", "hunter2"},
		{"X-Api-Key: §", "123e4567-e89b-12d3-a456-426614174000"},
		{"aws_secret_access_key = §", "/" + filler(20) + "/" + filler(18)},
		{`"token": "see password=§ there"`, "hunter2"},
	} {
		check(t, strings.ReplaceAll(c[0], "§", c[1]), strings.ReplaceAll(c[0], "§", Mark))
	}
}

func TestPrivateKeysGoWhole(t *testing.T) {
	head, foot := "-----BEGIN RSA "+"PRIVATE KEY-----", "-----END RSA "+"PRIVATE KEY-----"
	for _, gap := range []string{"\n", "\r\n", `\n`, "\n  "} {
		key := strings.Join([]string{head, "Proc-Type: 4,ENCRYPTED", "", filler(64), filler(64), "aB=="}, gap)
		check(t, "a "+key+gap+foot+" b", "a [secret] b")
		check(t, key, Mark)
		check(t, key+"\nThen it was cut.\n"+key+gap+foot, "[secret]\nThen it was cut.\n[secret]")
	}
	prose := "it starts with " + head + " and ends with " + foot
	check(t, prose, prose)
}

func TestWhatAgentsRecallIsKept(t *testing.T) {
	for _, text := range []string{
		"", "commit " + strings.Repeat("9fceb02d", 5), "sha256:" + strings.Repeat("e3b0c442", 8),
		"123e4567-e89b-12d3-a456-426614174000", "01ARZ3NDEKTSV4RRFFQ69G5FAV", "/var/lib/rig/rig_memory_writes_total.db",
		"the password is in the vault", "token: expired", "max_tokens=4096", "task-management-system-overview",
		"sk-learn-pipeline-configuration-guide", "password=$DB_PASSWORD", "password=${DB_PASSWORD:-}", `"password": "<your password>"`,
		"password: ask Dana for it", "password: required", "token: ERR_TOKEN_EXPIRED", "token=ERR_TOKEN_EXPIRED", "token: E1234",
		"secret: db-credentials-v2", "token_file=/etc/rig/token", "private_key: /etc/ssl/host.pem", "password=~/.pgpass",
		`token = os.Getenv("TOKEN")`, "password = cfg.Password", "if password == other2", "Token::from_str2", `"token": "it has expired"`,
		"api_key: {{ vault.key }}", "next_page_token=" + filler(20), "Authorization: Bearer $TOKEN", "Authorization: Bearer tokens expire",
		"authorization: denied2", "http://host:8080/a@b", "ssh://git@host:22/x", "postgres://app:${PASS}@db", "password=****", "password:",
		"token := h.token(client.NewToken{Role: r})", "secret: [16]byte{3}",
		"token: 已经过期了", "-----BEGIN CERTIFICATE-----\n" + filler(64), "password=[secret]",
	} {
		check(t, text, text)
	}
}

func TestDeclaredValues(t *testing.T) {
	check(t, "abcdef abc", "[secret] [secret]", "abc", "abcdef")
	check(t, "x abcdef y", "x [secret] y", "abcd", "cdef")
	check(t, "ababa", Mark, "aba")
	check(t, "a secret", "a [secret]", "secret", "", " ")
	check(t, "is plum.", "is [secret].", "plum\n")
	check(t, "aéb", "a[secret]b", "\xa9")
	check(t, "plumsk-"+filler(30), Mark+Mark, "plum")
}

func FuzzText(f *testing.F) {
	f.Add(`password="é" token: a1b2c3d4e5 x://a:b@c Authorization: Basic aB3dE6gH9`, "t]")
	f.Fuzz(func(t *testing.T, text, value string) {
		clean, n := Text(text, []string{value})
		if n == 0 && clean != text || utf8.ValidString(text) && !utf8.ValidString(clean) {
			t.Fatalf("got %q, %d", clean, n)
		}
		if again, n := Text(clean, []string{value}); n != 0 {
			t.Fatalf("%q became %q", clean, again)
		}
	})
}

func mebibyte(unit string) string { return strings.Repeat(unit, 1<<20/len(unit)) }

func TestRepetitionStaysLinear(t *testing.T) {
	const limit = 20 * time.Second // quadratic work takes minutes
	for _, unit := range []string{
		"eyJ-", "sk-", "token=", "token=$(", `token="`, `token=\"`, `token="\`, "://a:", ":", "password=a&", "authorization:",
		"-----BEGIN " + "PRIVATE KEY-----",
	} {
		start := time.Now()
		Text(mebibyte(unit), nil)
		if took := time.Since(start); took > limit {
			t.Errorf("1 MiB of %q took %s", unit, took)
		}
	}
}

func BenchmarkText(b *testing.B) {
	const note = "Deploy 9fceb02d9fceb02d9fceb02d failed: the token for task-runner expired at 12:30; see /var/log/rig/scout.log. "
	for name, text := range map[string]string{
		"note": note, "clean MiB": mebibyte(note), "secrets MiB": mebibyte(note + "password=hunter2 ghp_" + filler(36) + " "),
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				Text(text, []string{"a declared value"})
			}
		})
	}
}
