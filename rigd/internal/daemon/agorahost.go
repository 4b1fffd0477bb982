package daemon

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/fileplan"
	"github.com/rig/rig/internal/halt"
	"github.com/rig/rig/rigd/internal/roster"
	"github.com/rig/rig/watchdog"
)

// FilePlanArgument makes rigd work on one file plan and exit. That is how it does so as another user.
const FilePlanArgument = "--serve-file-plan"

// agoraHost implements [agora.Host]. The fleet and the supervisors are opened after Agora, and before its first call.
type agoraHost struct {
	*roster.Roster
	d *daemon
}

func (h agoraHost) Limits() configs.Agora { return h.Config().Agora }
func (h agoraHost) Halts() halt.Orders    { return h.d.fleet.Halts() }
func (h agoraHost) Tends(entity string) bool {
	return !h.d.stopping.Load() && h.d.fleet.Reports(entity)
}

func (h agoraHost) Exec(ctx context.Context, spec *configs.Entity, command configs.Command) (string, error) {
	return h.d.entities.Exec(ctx, spec, 0, command)
}

func (h agoraHost) Files(ctx context.Context, spec *configs.Entity, r fileplan.Request) (result fileplan.Result, err error) {
	request, _ := json.Marshal(r) // plain data always marshals
	answer, err := h.d.entities.AsUser(ctx, spec, request, FilePlanArgument)
	if err != nil {
		return result, err
	} else if err := json.Unmarshal(answer, &result); err != nil {
		return result, fmt.Errorf("cannot read how the file plan went: %w", err)
	}
	return result, result.Err()
}

// provingWork implements [watchdog.Work].
type provingWork struct{ *agora.Agora }

func (o provingWork) TrackRecords(ctx context.Context, entities []string) (all []watchdog.TrackRecord, err error) {
	found, err := o.Agora.TrackRecords(ctx, entities)
	for _, record := range found {
		all = append(all, watchdog.TrackRecord(record))
	}
	return all, err
}
