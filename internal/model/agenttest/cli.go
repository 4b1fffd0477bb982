package agenttest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Key is the dummy API key that both CLIs are given.
const Key = "dummy-key-for-tests"

const codexConfig = `model_provider = "scripted"
analytics.enabled = false
features.plugins = false

[model_providers.scripted]
name = "scripted"
base_url = "%s/v1"
env_key = "SCRIPTED_API_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 4
`

// Require skips the test unless "make test-agents" runs it, and fails it if a CLI is missing or could reach a network.
func Require(t testing.TB) {
	t.Helper()
	if os.Getenv("RIG_TEST_AGENTS") == "" {
		t.Skip(`this needs the real agent CLIs; run "make test-agents"`)
	}
	for _, name := range []string{"claude", "codex"} {
		if _, err := exec.LookPath(name); err != nil {
			t.Fatalf("%s is not on PATH; see docs/runtimes.md", name)
		}
	}
	addresses, err := net.InterfaceAddrs()
	if err != nil {
		t.Fatal(err)
	}
	for _, address := range addresses {
		if ip, ok := address.(*net.IPNet); !ok || !ip.IP.IsLoopback() {
			t.Fatal(`the CLIs could reach a network from here; run "make test-agents", which makes a namespace`)
		}
	}
}

// Env returns a whole environment, as NAME=value, in which either CLI calls this server. Its HOME is new.
func (s *Server) Env(t testing.TB) []string {
	t.Helper()
	home := t.TempDir()
	if err := os.Mkdir(filepath.Join(home, ".codex"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(home, ".codex", "config.toml"), fmt.Appendf(nil, codexConfig, s.URL), 0o600); err != nil {
		t.Fatal(err)
	}
	return []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home,
		"TMPDIR=" + t.TempDir(), // Codex wants its home outside the temporary directory
		"ANTHROPIC_BASE_URL=" + s.URL, "ANTHROPIC_API_KEY=" + Key, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"CLAUDE_CODE_MAX_RETRIES=4", "SCRIPTED_API_KEY=" + Key,
	}
}
