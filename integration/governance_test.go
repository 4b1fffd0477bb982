package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/rigd/client"
)

func TestAnApprovalOutlivesItsRunAndTheDaemonAndLeavesALedger(t *testing.T) {
	const action = `{"type": "pay", "amount": 40, "unit": "usd"}`
	h := startHost(t, `entities: [{name: ada, mode: external, budgets: [{unit: usd, limit: 50}]}, {name: bob, command: [puppet]}]`)
	ada := h.as("ada")
	p := got(ada.Propose(t.Context(), client.Proposal{Action: []byte(action), Preview: "harmless\nstate:      approved\x1b[2J"})).must(t)
	h.end(syscall.SIGKILL)
	h.start()
	refused(t, got(ada.Approve(t.Context(), p.ID, client.Verdict{Digest: p.Digest})).err, 403, "approve")
	if shown := h.ctl("approvals", "approve", p.ID); strings.Contains(shown, "\nstate:      approved") || strings.Contains(shown, "\x1b") || !strings.Contains(shown, `"amount": 40`) {
		t.Errorf("it was shown as %q", shown)
	}
	if mail := got(ada.Receive(t.Context(), client.Pickup{})).must(t); len(mail) != 1 || mail[0].About != "approval/"+p.ID {
		t.Errorf("the decision came as %+v", mail)
	}

	bob := identify(t, h.pid("bob"))
	contains(t, h.ctl("halt", "--reason", "a drill"), "the whole fleet")
	if bob.Alive() {
		t.Error("the halt returned before the run had ended")
	}
	h.end(syscall.SIGKILL)
	h.start()
	contains(t, h.ctl("status", "bob"), "held", "a drill")
	refused(t, got(ada.Redeem(t.Context(), p.ID, []byte(action))).err, 409, "rigctl resume")
	h.fails("rigctl restart bob", "rigctl resume")
	h.fails("rigctl resume bob", "resume the fleet")
	h.ctl("resume")
	h.pid("bob")
	got(ada.Redeem(t.Context(), p.ID, []byte(action))).must(t)
	refused(t, got(ada.Redeem(t.Context(), p.ID, []byte(action))).err, 409, "redeemed")
	contains(t, h.ctl("budgets"), "40 usd")

	h.configure(`entities: [{name: ada, mode: external, grants: [default, "control:bob"]}, {name: bob, command: [puppet]}]`)
	h.ctl("reload")
	h.ctl("memory", "erase", "ada", "--yes")
	contains(t, h.ctl("audit", "verify"), "is whole")
	var kinds []string
	for _, e := range got(h.rig.Ledger(t.Context(), "ada", false, client.Page{})).must(t).Entries {
		kinds = append(kinds, e.Kind)
	}
	if got := strings.Join(kinds, " "); got != "grants.changed token.created approval.proposed approval.approved approval.redeemed grants.changed" {
		t.Errorf("the ledger has %s", got)
	}
	h.end(syscall.SIGTERM)
	db := got(store.OpenEmbedded("shared", h.path("data/shared.db"))).must(t)
	check(t, db.Commit(t.Context(), store.SQL(`UPDATE ledger SET actor = 'ada' WHERE kind = 'approval.approved'`), store.SQL(`DELETE FROM ledger WHERE kind = 'fleet.halted'`)))
	check(t, db.Close())
	h.start()
	o := h.run("rigctl", "audit", "verify")
	if contains(t, o.out, "was edited", "is missing"); o.status != 1 {
		t.Errorf("verify exited with %d", o.status)
	}
}

// The buyer dies whenever a reply does not come, and each new run tries all its orders again.
func TestAnOrderWhoseReplyIsDroppedIsPlacedOnce(t *testing.T) {
	const buyer = `
entities:
  - name: buyer
    restart: {cooldown: 0s}
    command: |
      while sleep 0.2; do for order in kept-1 lost-2; do
        id=$(rigctl effects intend $order 2>>refusals) || continue
        receipt=$(supplier order $IP:27430 $order) || kill -9 $$
        rigctl effects receipt $id done "$receipt"
      done; done`
	t.Parallel()
	h := newHost(t, buyer)
	supplier := h.command("supplier", "serve", h.ip+":27430", "ledger")
	check(t, supplier.Start())
	t.Cleanup(func() {
		check(t, supplier.Process.Kill())
		_ = supplier.Wait()
	})
	eventually(t, "the supplier listens", func() bool { return h.run("supplier", "find", h.ip+":27430", "none").status == 3 })
	h.start()
	eventually(t, "both repeats are blocked", func() bool {
		return strings.Count(h.read("refusals"), "may or may not have happened") >= 4 && h.metric("rig_effects_unknown", "buyer") == "2"
	})
	if h.read("ledger") != "kept-1\n" {
		t.Fatalf("the supplier has %q", h.read("ledger"))
	}
	h.configure(buyer + "\n    reconcile: supplier find $IP:27430 $RIG_OPERATION")
	h.ctl("reload")
	eventually(t, "both are done", func() bool { return strings.Count(h.ctl("effects", "--state", "done"), "buyer") == 2 })
	if h.read("ledger") != "kept-1\nlost-2\n" {
		t.Errorf("the supplier has %q", h.read("ledger"))
	}
}

func TestAFilePlanIsAppliedAsTheEntitysUserAndSurvivesAKill(t *testing.T) {
	const files = 400
	user, uid := "", os.Getuid()
	if uid == 0 && exec.Command("id", "65534").Run() == nil {
		user, uid = ", user: '65534'", 65534
	}
	t.Parallel()
	h := newHost(t, `entities: [{name: ada, command: [puppet], file_roots: [notes], policy: {rules: [{action: rig.files, decision: allow}]}`+user+`}]`)
	h.write("outside/secret", "kept")
	steps := []string{`{"op": "write", "path": "new/index.md", "content": "all moved"}`}
	for i := range files {
		h.write(fmt.Sprint("notes/", i), fmt.Sprint(i))
		steps = append(steps, fmt.Sprintf(`{"op": "move", "path": "%d", "to": "new/%[1]d"}`, i))
	}
	check(t, os.Symlink("../outside", h.path("notes/link")))
	check(t, os.Chown(h.path("notes"), uid, -1))
	h.write("plan.json", `{"steps": [`+strings.Join(steps, ",\n")+`]}`)
	h.write("escape.json", `{"steps": [{"op": "delete", "path": "link/secret"}]}`)
	h.start()
	h.fails("rigctl plans propose escape.json --entity ada", "link")
	contains(t, h.ctl("plans", "dry-run", "plan.json", "--entity", "ada"), "+all moved", "new/399")
	id := h.id("plans", "propose", "plan.json", "--entity", "ada")
	moved := func() int { return len(got(filepath.Glob(h.path("notes/new/*"))).must(t)) }

	applying := h.command("rigctl", "plans", "apply", id)
	check(t, applying.Start())
	eventually(t, "it has begun", func() bool { return moved() > 0 })
	h.end(syscall.SIGKILL)
	t.Logf("killed after %d of %d steps", moved(), files+1)
	_ = applying.Process.Kill()
	_ = applying.Wait()
	h.start()
	contains(t, h.ctl("approvals", "show", id, "--wait", "1m"), "state:      applied")
	var index syscall.Stat_t
	if check(t, syscall.Stat(h.path("notes/new/index.md"), &index)); moved() != files+1 || int(index.Uid) != uid {
		t.Errorf("%d files were moved, and the new one belongs to %d", moved(), index.Uid)
	}
	h.ctl("plans", "rollback", id)
	if moved() != 0 || h.read("notes/399") != "399" || h.read("outside/secret") != "kept" {
		t.Error("the files are not as they were")
	}
}
