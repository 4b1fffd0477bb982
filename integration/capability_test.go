package integration

import (
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rig/rig/rigd/client"
)

// awaitCapability returns a capability once it is in a state, and its reason holds a text.
func (h *host) awaitCapability(entity, name, state, reason string) (found client.Capability) {
	h.t.Helper()
	eventually(h.t, fmt.Sprintf("%s/%s is %s for %q", entity, name, state, reason), func() bool {
		list, _ := h.rig.Capabilities(h.t.Context(), entity, client.Page{})
		for _, found = range list.Capabilities {
			if found.Entity == entity && found.Name == name && found.State == state && strings.Contains(found.Reason, reason) {
				return true
			}
		}
		return false
	})
	return found
}

func TestAnAgentsFailureEndsItsProofAndIsNamedAsTheRootCause(t *testing.T) {
	h := startHost(t, `
entities:
  - {name: gateway, mode: external, capabilities: [{name: login, within: 1h}]}
  - {name: scout, mode: external, capabilities: [{name: fetch, within: 1h, needs: [gateway/login]}, {name: brief, within: 1h, needs: [fetch]}]}`)
	gateway := h.as("gateway")
	h.awaitCapability("gateway", "login", "unproven", "never proven")
	check(t, gateway.ReportProof(t.Context(), "login", client.Proof{Evidence: "signed in with password=hunter2hunter2"}))
	if c := h.awaitCapability("gateway", "login", "proven", "ago"); !strings.HasPrefix(c.Evidence, "signed in with") || strings.Contains(c.Evidence, "hunter2") {
		t.Errorf("the evidence is %q", c.Evidence)
	}
	if c := h.awaitCapability("scout", "brief", "unproven", ""); c.Cause != "scout/fetch" {
		t.Errorf("the cause is %q", c.Cause)
	}
	refused(t, gateway.ReportProof(t.Context(), "login", client.Proof{Evidence: "x", Failure: "y"}), 422, "either evidence")
	refused(t, gateway.ReportProof(t.Context(), "login", client.Proof{Failure: strings.Repeat("x", 501)}), 413, "failure")
	check(t, gateway.ReportProof(t.Context(), "login", client.Proof{Failure: "401\x1b[2J"}))
	h.awaitEvents("capability.lost", "gateway", 1)

	h.end(syscall.SIGKILL)
	h.start()
	h.awaitCapability("gateway", "login", "failing", "the agent says: 401")
	contains(t, h.ctl("capabilities"), `401\x1b[2J`, "Root cause: gateway/login, for scout/brief, scout/fetch")
	contains(t, h.ctl("capabilities", "scout"), "because of gateway/login")
	for series, want := range map[[3]string]string{{"up", "gateway", "login"}: "0", {"blocked", "gateway", "login"}: "0", {"blocked", "scout", "brief"}: "1"} {
		if is := h.gauge(series[0], series[1], series[2]); is != want {
			t.Errorf("%v reads %q", series, is)
		}
	}
}

func TestConfiguredIsAFactApartFromProven(t *testing.T) {
	t.Parallel()
	endpoint := got(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")).must(t)
	defer endpoint.Close()
	h := newHost(t, `
watchdog: {interval: 100ms, prove_every: 500ms}
entities:
  - name: app
    command: [puppet]
    env_files: [keys.env]
    capabilities: [{name: push, within: 1h, requires: {commands: [./tool], secrets: [API_KEY], endpoints: ["`+endpoint.Addr().String()+`"]}}]`)
	h.write("keys.env", "API_KEY=\n")
	h.start()
	h.awaitCapability("app", "push", "unproven", "not configured: ")
	check(t, h.as("app").Prove(t.Context(), "push"))
	h.awaitCapability("app", "push", "proven", "tool")
	check(t, writeFile(h.path("tool"), []byte("#!/bin/sh\n"), 0o755))
	h.awaitCapability("app", "push", "proven", "its runs get no API_KEY")
	h.write("keys.env", "API_KEY=something\n")
	eventually(t, "it is configured", func() bool { return h.gauge("configured", "app", "push") == "1" })
	check(t, endpoint.Close())
	if c := h.awaitCapability("app", "push", "proven", "takes no connection"); *c.Configured {
		t.Error("it counts as configured")
	}
	h.ctl("stop", "app")
	h.awaitCapability("app", "push", "paused", "stopped on purpose")
}

func TestAChallengeIsProvenOnlyByItsNonce(t *testing.T) {
	h := startHost(t, `
entities:
  - {name: remote, mode: external, capabilities: [{name: reads, within: 1h, challenge: {}}]}
  - {name: echo, mode: on-demand, command: 'if [ -e mute ]; then echo fine; else cat; fi', capabilities: [{name: reads, within: 2s, challenge: {every: 400ms}}]}`)
	remote := h.as("remote")
	m := got(remote.Receive(t.Context(), client.Pickup{Wait: client.Duration(time.Minute)})).must(t)[0]
	check(t, remote.Acknowledge(t.Context(), client.Receipts{Receipts: []string{m.Receipt}}))
	refused(t, remote.Prove(t.Context(), "reads"), 409, "proven by its challenge")
	refused(t, got(remote.Send(t.Context(), client.NewMessage{ReplyTo: m.ID, Body: "all is well"})).err, 409, "nonce")
	refused(t, got(h.as("echo").Send(t.Context(), client.NewMessage{To: m.From, Body: m.Body})).err, 409, "nonce")
	h.awaitCapability("remote", "reads", "unproven", "")
	got(remote.Send(t.Context(), client.NewMessage{ReplyTo: m.ID, Body: "It is " + m.Body[strings.LastIndex(m.Body, " "):]})).must(t)
	contains(t, h.awaitCapability("remote", "reads", "proven", "").Evidence, m.ID)

	h.awaitCapability("echo", "reads", "proven", "")
	h.write("mute", "")
	h.awaitCapability("echo", "reads", "failing", "does not answer its challenges")
}

func TestRealWorkProvesAndAnIdleAgentIsNotDue(t *testing.T) {
	h := startHost(t, `
entities:
  - {name: remote, mode: external, capabilities: [{name: mail, within: 2s, work: mail}]}
  - {name: asleep, mode: on-demand, command: [cat], capabilities: [{name: mail, within: 1s, work: mail}]}
  - name: daily
    mode: on-demand
    command: '[ ! -e broken ]'
    inbox: {max_attempts: 1}
    restart: {cooldown: 0s}
    schedules: [{name: brief, every: 500ms}]
    capabilities: [{name: brief, within: 1h, schedule: brief}]`)
	h.awaitCapability("remote", "mail", "idle", "no mail is overdue")
	h.ctl("send", "remote", "hello")
	h.awaitCapability("remote", "mail", "failing", "mail has waited")
	if due, age := h.gauge("due", "remote", "mail"), h.storedMetric("rig_inbox_oldest_age_seconds", `entity="remote"`); due != "1" || age[0] == '0' {
		t.Errorf("with overdue mail, due is %q and the oldest age %q", due, age)
	}
	remote := h.as("remote")
	handle := func() {
		m := got(remote.Receive(t.Context(), client.Pickup{})).must(t)[0]
		check(t, remote.Acknowledge(t.Context(), client.Receipts{Receipts: []string{m.Receipt}}))
	}
	if handle(); h.awaitCapability("remote", "mail", "idle", "").LastProof != nil {
		t.Error("mail that was handled late counts as proof")
	}
	eventually(t, "mail in time proves it", func() bool {
		h.ctl("send", "remote", "again")
		handle()
		return h.gauge("up", "remote", "mail") == "1"
	})
	if c := h.awaitCapability("asleep", "mail", "idle", ""); c.Due || c.Up || len(h.runs("asleep")) > 0 {
		t.Errorf("an idle agent is %+v, with the runs %v", c, h.runs("asleep"))
	}

	h.awaitCapability("daily", "brief", "proven", "")
	h.write("broken", "")
	h.awaitCapability("daily", "brief", "failing", "the schedule's work")
	check(t, os.Remove(h.path("broken")))
	h.awaitCapability("daily", "brief", "proven", "")
}

func TestAProofDoesNotPassToAnotherSourceAcrossARestart(t *testing.T) {
	h := startHost(t, `entities: [{name: scout, mode: external, capabilities: [{name: fetch, within: 1h}]}]`)
	check(t, h.as("scout").Prove(t.Context(), "fetch"))
	h.end(syscall.SIGTERM)
	h.configure(`entities: [{name: scout, mode: external, capabilities: [{name: fetch, within: 1h, probe: {exec: ["false"]}}]}]`)
	h.start()
	h.awaitCapability("scout", "fetch", "failing", "exit")
}
