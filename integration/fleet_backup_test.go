package integration

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/rig/rig/internal/store/storetest"
	"github.com/rig/rig/rigd/client"
)

func TestFleetBackupUnderLoadRestoresOnlyIntoAnEmptyCluster(t *testing.T) {
	const config = "entities: [" + sink + ", {name: scout, command: 'touch ran; exec puppet'}]"
	old := newFleet(t, 3)
	alpha, beta := old.add("alpha", config), old.add("beta", `entities: [{name: clerk, command: [puppet]}]`)
	old.start()
	beta.awaitKnown("sink")
	beta.ctl("memory", "add", "clerk", "of another host")
	w := startWriters(t, 8, alpha, beta)
	cuts := []cut{w.backUp(alpha, "one"), w.backUp(beta, "two")} // each asks another node, so one asks a follower
	w.verify(alpha, beta)

	intruder := old.add("gamma", "entities: ["+sink+"]")
	intruder.ctl("restore", cuts[0].file, "--data-dir", "data")
	intruder.fails("rigd", "restored from a backup", "not empty")
	lone := newHost(t, "entities: ["+sink+"]")
	lone.ctl("restore", cuts[0].file, "--data-dir", "data")
	lone.start()
	cuts[0].heldBy(lone)
	alpha.end(syscall.SIGINT)
	beta.end(syscall.SIGINT)
	old.cluster.Stop()

	next := newFleet(t, 1)
	first := next.add("alpha", config)
	contains(t, first.ctl("restore", cuts[1].file, "--data-dir", "data"), "alpha, beta")
	next.start()
	cuts[1].heldBy(first)
	second := next.add("beta", `entities: [{name: clerk, command: 'touch ran; exec puppet'}]`)
	second.start()
	second.awaitFleet(2)
	second.awaitState("clerk", "held")
	contains(t, second.ctl("memory", "search", "clerk", "host"), "of another host")
	for _, h := range next.hosts {
		if _, err := os.Stat(h.path("ran")); err == nil {
			t.Errorf("an agent of %s ran before the review", h.name)
		}
	}
	second.ctl("resume")
	first.pid("scout")

	beta.write("rig.yaml", strings.NewReplacer(old.urls[0], next.urls[0], old.urls[1], next.urls[0], old.urls[2], next.urls[0]).Replace(beta.read("rig.yaml")))
	beta.fails("rigd", "another fleet's store")
}

func TestFleetBackupNamesThePermissionThatItLacks(t *testing.T) {
	rqlited, h := storetest.Rqlited(t), newHost(t, "")
	h.write("users.json", `[{"username": "rig", "password": "hunter2", "perms": ["query", "execute"]}]`)
	node := h.command("", "-auth", "users.json", "-http-addr", h.ip+":24001", "-raft-addr", h.ip+":24002", "node")
	node.Path = rqlited
	check(t, node.Start())
	defer func() { _, _ = node.Process.Kill(), node.Wait() }()
	h.configure(`store: {rqlite: {urls: ['http://rig:hunter2@$IP:24001']}}`)
	h.start()
	h.awaitFleet(1)
	if o := h.run("rigctl", "backup", "one"); !strings.Contains(o.err, "the permission backup") || strings.Contains(o.err, "hunter2") || h.read("one") != "" {
		t.Errorf("%+v", o)
	}
	h.end(syscall.SIGINT)
}

// It follows "A lost host" and "Lost quorum" of docs/operations.md.
func TestFleetIsRebuiltFromASurvivorsReplicaWhenQuorumIsLostForGood(t *testing.T) {
	shared := t.TempDir()
	configs := map[string]string{
		"alpha": "entities: [" + sink + ", {name: scout, command: [puppet]}]",
		"beta":  "entities: [{name: rover, hosts: [alpha, beta, gamma], lease: 10s, command: [puppet, alone=" + shared + "/lock, record=" + shared + "/record]}]",
		"gamma": "entities: [{name: clerk, command: [puppet]}]",
	}
	alpha := loneHost(t, "alpha", configs["alpha"])
	alpha.start()
	alpha.ctl("fleet", "init")
	admit := func(name string) *host {
		h := loneHost(t, name, `entities: []`)
		h.start()
		h.join(alpha)
		h.configure(configs[name])
		h.ctl("reload")
		return h
	}
	gamma, beta := admit("gamma"), admit("beta")
	alpha.awaitVoters(3, 3)
	alpha.awaitKnown("clerk", "rover")
	alpha.ctl("memory", "add", "clerk", "outlives its host", "--tier", "semantic")

	gamma.crash()
	eventually(t, "gamma is removed", func() bool { return alpha.run("rigctl", "fleet", "remove", "gamma").status == 0 })
	gamma = admit("gamma")
	alpha.awaitVoters(3, 3)
	gamma.pid("clerk")
	contains(t, gamma.ctl("memory", "search", "clerk", "host"), "outlives its host")

	w := startWriters(t, 4, alpha)
	w.await(t, 100)
	w.verify(alpha)
	owner := alpha.client(alpha.token(client.NewToken{Role: "owner", Name: "remote"}).Token)
	eventually(t, "alpha's replica has caught up", func() bool {
		_ = os.Remove(alpha.path("early"))
		early := decode[client.Backup](t, []byte(alpha.ctl("backup", "early", "--stale", "--json")))
		return !early.LastEvent.Before(alpha.events("token.created", "")[1].At)
	})
	beta.crash()
	gamma.crash()
	eventually(t, "alpha has no quorum", func() bool { return alpha.fleet().State == "no_quorum" })
	alpha.ctl("memory", "add", "scout", "written without quorum")
	alpha.fails("rigctl backup last", "--stale")
	refused(t, got(owner.SaveBackup(t.Context(), client.BackupRequest{File: alpha.path("last"), Stale: true})).err, 503, "own owner token")

	contains(t, alpha.ctl("backup", "last", "--stale"), "STALE")
	contains(t, alpha.ctl("memory", "spool", "scout", "--json"), "written without quorum")
	alpha.ctl("shutdown")
	eventually(t, "rigd exits", func() bool { return !alpha.running() })
	check(t, os.Rename(alpha.path("data"), alpha.path("data.old")))
	contains(t, alpha.ctl("restore", "last", "--data-dir", "data"), "STALE", "alpha, beta, gamma")
	alpha.start()
	alpha.ctl("fleet", "init")
	next := admit("beta")
	next.awaitKnown("scout", "rover")
	alpha.awaitState("scout", "held")
	alpha.awaitState("rover", "held")
	cut{before: w.durable()}.heldBy(next)
	alpha.ctl("resume")
	alpha.pid("scout")
	alpha.pid("rover")
	if locks := string(got(os.ReadFile(shared + "/lock")).must(t)); strings.Contains(locks, "overlap") || strings.Contains(next.ctl("status"), "conflict") {
		t.Errorf("rover ran twice, or its name was not free for the new beta: %q\n%s", locks, next.ctl("status"))
	}

	// The two that were given up return, and have a quorum of their own. They get no further.
	beta.start()
	gamma.start()
	eventually(t, "the old fleet works", func() bool { return beta.fleet().State == "ready" })
	eventually(t, "the old fleet takes a write", func() bool {
		return beta.run("rigctl", "memory", "add", "sink", "from the old generation", "--tier", "semantic").status == 0
	})
	if f := alpha.fleet(); f.Hosts != 2 || strings.Contains(alpha.ctl("memory", "search", "sink", "generation"), "old generation") {
		t.Errorf("the old generation has reached the new: %+v", f)
	}
	next.end(syscall.SIGINT) // first, since alpha has the store
}
