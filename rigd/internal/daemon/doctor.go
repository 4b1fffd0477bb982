package daemon

import "github.com/rig/rig/rigd/internal/api"

func (d *daemon) doctor() api.Doctor { return nil }
