package metrics

import (
	"github.com/rig/rig/internal/ident"
)

func (s Sources) memory(out scrape) {
	bytes := out.gauge("rig_memory_bytes", "What a tier of memory holds.", "entity", "tier")
	budget := out.gauge("rig_memory_budget_bytes", "What it may hold.", "entity", "tier")
	entries := out.gauge("rig_memory_entries", "Memories in a tier.", "entity", "tier")
	evicted := out.counter("rig_memory_evictions_total", "Memories evicted from a tier.", "entity", "tier")
	all, _ := s.Loom.AllUsage(out.ctx) // the loom capability shows a failure
	for _, u := range all {
		if tier := string(u.Shelf); !ident.IsSelfCheck(u.Entity) && s.Fleet.Reports(u.Entity) {
			bytes(float64(u.Bytes), u.Entity, tier)
			budget(float64(u.Budget.MaxBytes), u.Entity, tier)
			entries(float64(u.Count), u.Entity, tier)
			evicted(float64(u.Evicted), u.Entity, tier)
		}
	}
	if !s.Fleet.Steward() {
		return
	}
	if budget := s.Roster.Loom().MaxBytes; budget > 0 {
		out.gauge("rig_memory_store_budget_bytes", "What all memories together may hold.")(float64(budget))
	}
	if n, known, _ := s.Loom.Unembedded(out.ctx); known {
		out.gauge("rig_memory_unembedded", "Memories that wait for a vector.")(float64(n))
	}
}

func (s Sources) stores(out scrape) {
	batches := out.counter("rig_store_batches_total", "Batches committed.", "store")
	groups := out.counter("rig_store_transactions_total", "Transactions that carried those batches.", "store")
	reads := out.counter("rig_store_reads_total", "Queries.", "store")
	failures := out.counter("rig_store_failures_total", "Batches that could not be written.", "store")
	queued := out.gauge("rig_store_queued_batches", "Batches that wait for a commit.", "store")
	size := out.gauge("rig_store_size_bytes", "Size of the database.", "store")
	free := out.gauge("rig_store_free_bytes", "What deletions have freed of that, and new rows will fill.", "store")
	for _, db := range s.Stores {
		stats := db.Stats()
		batches(float64(stats.Batches), db.Name())
		groups(float64(stats.Groups), db.Name())
		reads(float64(stats.Reads), db.Name())
		failures(float64(stats.Failures), db.Name())
		queued(float64(stats.Queued), db.Name())
		if db == s.Fleet.Store && db != s.Fleet.Shared || db.Outage() != nil {
			continue // its size is the shared store's, or not known
		}
		if room, err := db.Room(out.ctx); err == nil {
			size(float64(room.Size), db.Name())
			free(float64(room.Free), db.Name())
		}
	}
	backlog := s.Recorder.Backlog()
	out.gauge("rig_journal_unsaved_records", "Records of supervision that wait in memory for the host store.")(float64(backlog.Unsaved))
	out.counter("rig_journal_dropped_records_total", "Those that were given up.")(float64(backlog.Dropped))
	if bytes, err := s.FreeBytes(); err == nil {
		out.gauge("rig_data_dir_free_bytes", "Free space on the data directory's disk.")(float64(bytes))
	}
}
