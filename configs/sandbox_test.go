package configs

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestASandboxIsOffOnlyWhenThatIsSaid(t *testing.T) {
	for keys, confined := range map[string]bool{"": false, "sandbox: off": false, "sandbox: {}": true, "sandbox:": true} {
		specs, err := ParseApplied("a.yaml", "/srv", "name: a\nhosts: alpha\ncommand: x\n"+keys, DefaultLease)
		if err != nil {
			t.Fatal(err)
		}
		// A run's digest is made of this text, and an upgrade must not change it.
		text, _ := json.Marshal(specs[0].Process)
		if (specs[0].Process.Sandbox != nil) != confined || strings.Contains(string(text), "Sandbox") != confined {
			t.Errorf("%q gives %s", keys, text)
		}
	}
}

func TestASandboxThatContradictsItsEntityIsRefused(t *testing.T) {
	for keys, want := range map[string]string{
		"sandbox: {writable: w, read_only: w}":                            "read_only too",
		"sandbox: {}\nfile_roots: [notes]":                                "add that to sandbox.writable",
		"sandbox: {writable: ., read_only: notes}\nfile_roots: [notes/a]": "add that to sandbox.writable",
		"sandbox: {}\nwedge: {probe: {http: 'http://localhost:80/'}}":     "a network of its own",
		"sandbox: {}\nwedge: {probe: {tcp: '127.0.0.1:80'}}":              "a network of its own",
		"sandbox: {limits: {memory: 512}}":                                "too small",
	} {
		_, err := ParseApplied("a.yaml", "/srv", "name: a\nhosts: alpha\ncommand: x\n"+keys, DefaultLease)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: want %q, got %v", keys, want, err)
		}
	}
}
