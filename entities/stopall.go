package entities

import (
	"context"
	"encoding/json"
	"path/filepath"
	"time"

	"github.com/rig/rig/entities/internal/keeper"
	"github.com/rig/rig/entities/internal/lifecycle"
	"github.com/rig/rig/internal/ident"
)

// StopAll ends the runs that an earlier rigd left alive in a data directory, and returns how many. It opens no store.
// Their keepers record how they ended, for any rigd that follows. The caller has the directory's lock.
func StopAll(ctx context.Context, dataDir, keeperProgram string, grace time.Duration) (stopped int, err error) {
	site, err := keeper.Open(filepath.Join(dataDir, "run"), keeperProgram)
	if err != nil {
		return 0, err
	}
	defer site.Close()
	keepers, err := site.Find(ctx)
	for _, k := range keepers {
		if k.IsDone() {
			continue
		}
		var l label
		if json.Unmarshal([]byte(k.Status().Label), &l) != nil || !ident.IsSelfCheck(l.Entity) { // the canary is no agent
			stopped++
		}
		k.Stop(string(lifecycle.ByShutdown), grace)
	}
	for _, k := range keepers {
		<-k.Done()
	}
	return stopped, err
}
