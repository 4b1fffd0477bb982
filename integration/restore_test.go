package integration

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rig/rig/internal/backupfile"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/rigd/client"
)

func TestNothingThatWasOpenGoesOnAfterARestore(t *testing.T) {
	h := startHost(t, `
bridge: [{events: [message.sent, effect.unknown], topic: audit}]
entities:
  - {name: ada, mode: external, reconcile: 'touch reconciled; exit 3'}
  - {name: scout, command: 'echo $RIG_RUN >> runs; exec puppet'}
  - {name: rover, hosts: [alpha], command: [puppet]}
  - {name: slow, mode: on-demand, command: 'test -e hurry || sleep 600'}`)
	ctx, action := t.Context(), []byte(`{"type": "pay"}`)
	token := h.token(client.NewToken{Entity: "ada"})
	ada := h.client(token.Token)
	pending, approved := got(ada.Propose(ctx, client.Proposal{Action: action})).must(t), got(ada.Propose(ctx, client.Proposal{Action: action})).must(t)
	got(h.rig.Approve(ctx, approved.ID, client.Verdict{Digest: approved.Digest})).must(t)
	effect := got(ada.Intend(ctx, client.Intent{Operation: "order"})).must(t)
	task := got(ada.AddTask(ctx, client.NewTask{Queue: "q", Title: "work"})).must(t)
	claim := got(ada.Claim(ctx, client.Bid{Queue: "q"})).must(t)
	lock := got(ada.Lock(ctx, client.NewLock{Name: "repo"})).must(t)
	mail := got(ada.Receive(ctx, client.Pickup{})).must(t)[0]
	h.ctl("send", "slow", "a job")
	h.pid("slow")
	h.pid("rover")
	run := h.awaitLine("runs")
	posts := func() []client.Post { return got(h.rig.Posts(ctx, "audit", client.PostQuery{})).must(t).Posts }
	eventually(t, "the mail is on the board", func() bool { return len(posts()) == 2 })
	h.ctl("backup", "before")

	// What the backup does not know of.
	got(ada.Redeem(ctx, approved.ID, action)).must(t)
	h.ctl("tokens", "revoke", token.ID)
	owner := h.read("data/owner.token")
	h.end(syscall.SIGINT)
	check(t, os.Rename(h.path("data"), h.path("data.old")))
	r := decode[backupfile.Restored](t, []byte(h.ctl("restore", "before", "--data-dir", "data", "--json")))
	if r.Approvals != 2 || r.Effects != 1 || r.Tokens != 1 || r.Messages != 2 || r.Tasks != 1 {
		t.Errorf("the restore asks for a review of %+v", r)
	}

	for range 2 { // the halt outlasts a restart
		h.start()
		for _, name := range []string{"scout", "rover", "slow"} {
			contains(t, h.awaitState(name, "held").Reason, "restored from a backup")
		}
		h.end(syscall.SIGTERM)
	}
	h.start()
	if runs := strings.TrimSpace(h.read("runs")); runs != run {
		t.Errorf("scout ran before the review: %q", runs)
	}
	refused(t, got(ada.Halts(ctx)).err, 401, "revoked")
	refused(t, got(h.client(owner).Halts(ctx)).err, 401)
	h.outcomes("slow", "lost")
	h.awaitEvents("backup.restored", "", 1)
	h.write("hurry", "")
	h.ctl("resume")
	h.pid("scout")
	h.pid("rover")
	h.outcomes("slow", "lost", "succeeded")

	ada = h.as("ada")
	refused(t, got(ada.Redeem(ctx, approved.ID, action)).err, 409, "revoked")
	refused(t, got(h.rig.Approve(ctx, pending.ID, client.Verdict{Digest: pending.Digest})).err, 409, "revoked")
	refused(t, got(ada.Intend(ctx, client.Intent{Operation: "order"})).err, 409, "may or may not have happened")
	refused(t, got(ada.CompleteTask(ctx, task, client.Completion{Claim: claim.Claim})).err, 409)
	refused(t, ada.Acknowledge(ctx, client.Receipts{Receipts: []string{mail.Receipt}}), 409)
	if next := got(ada.Lock(ctx, client.NewLock{Name: "repo"})).must(t); next.Fence <= lock.Fence {
		t.Errorf("the lock's fence went from %d to %d", lock.Fence, next.Fence)
	}
	if again := got(ada.Receive(ctx, client.Pickup{Limit: 9})).must(t); len(again) != 3 || !strings.Contains(again[2].Body, "may have been carried out") {
		t.Errorf("want the mail again, and word of both approvals: %+v", again)
	}
	got(h.rig.SettleEffect(ctx, effect.ID, client.EffectOutcome{State: "done"})).must(t)
	contains(t, h.ctl("audit", "verify", "--head", r.Backup.LedgerHead), "The ledger is whole")
	h.fails("rigctl audit verify --head "+r.Backup.LedgerHead[:60], "is not a head")
	eventually(t, "each event is on the board once", func() bool { return len(posts()) == len(h.events("message.sent", ""))+1 })
}

func TestARestoreReplacesNothingAndTakesOnlyAWholeBackup(t *testing.T) {
	h := startHost(t, pair)
	h.ctl("memory", "add", "ada", "kept")
	h.ctl("backup", "good")
	h.fails("rigctl restore good --data-dir data", "is not empty", "replaces nothing")
	h.end(syscall.SIGINT)
	h.fails("rigctl restore good --data-dir data", "is not empty")

	good := h.read("good")
	for cause, text := range map[string]string{
		"cut short": good[:len(good)-3], "is damaged": good[:len(good)-6] + string(good[len(good)-6]^1) + good[len(good)-5:], "not a backup of Rig": h.read("data/shared.db"),
	} {
		h.write("bad", text)
		h.fails("rigctl restore bad --data-dir new", "cannot restore bad", cause)
		h.fails("rigctl restore bad --check", cause)
	}
	if _, err := os.Stat(h.path("new")); err == nil {
		t.Error("a restore that was refused made its directory")
	}

	future := got(store.OpenEmbedded("future", h.path("data/shared.db"))).must(t)
	check(t, future.Commit(t.Context(), store.SQL(`UPDATE schemas SET version = 99, oldest = 99 WHERE name = 'loom'`)))
	check(t, future.Close())
	for cause, database := range map[string]string{"needs a newer version of Rig": h.read("data/shared.db"), "none of Rig's data": "", "not a database": good} {
		var packed strings.Builder
		check(t, backupfile.Write(&packed, backupfile.Manifest{At: time.Now()}, strings.NewReader(database)))
		h.write("bad", packed.String())
		h.fails("rigctl restore bad --data-dir new", cause)
	}

	h.write("new/restoring.db", "as a restore that was killed leaves it")
	h.fails("rigd --data-dir new", "was interrupted")
	contains(t, h.ctl("restore", "good", "--data-dir", "new"), "rigd will start halted", "rigctl effects --state unknown", "rigctl resume")
	h.fails("rigctl restore good --data-dir new", "is not empty")
}
