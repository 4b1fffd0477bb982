package alert

import (
	"context"
	"fmt"
	"net/http"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/rigd/client"
)

// Beat calls a heartbeat's URL, unless it returns the reason why it must not. If host is given, the capabilities of other hosts themselves do not count.
func Beat(ctx context.Context, fleet Fleet, h configs.Heartbeat, host string) error {
	ctx, cancel := context.WithTimeout(ctx, DeliveryTimeout)
	defer cancel()
	list, err := fleet.Capabilities(ctx, "", client.Page{})
	if err == nil {
		err = allProven(list.Capabilities, h.Capabilities, host)
	}
	if err != nil {
		return fmt.Errorf("withheld: %w", err)
	}
	address, err := readURL(h.URL, h.URLFile)
	if err != nil {
		return err
	}
	return call(ctx, http.MethodGet, address, "", nil)
}

// allProven wants each pattern to match something, so that a capability which is renamed or paused does not pass by its absence.
// One that is idle has nothing to prove, and passes.
func allProven(all []client.Capability, patterns []string, host string) error {
	for _, pattern := range patterns {
		met := false
		for _, c := range all {
			switch name := c.Entity + "/" + c.Name; {
			case !matches(pattern, name) || c.State == "paused" || c.Entity == "" && host != "" && c.Host != host:
			case c.Up || c.State == "idle":
				met = true
			default:
				return fmt.Errorf("%s on %s is %s", name, c.Host, c.State)
			}
		}
		if !met {
			return fmt.Errorf("%s matches no capability that is not paused", pattern)
		}
	}
	return nil
}
