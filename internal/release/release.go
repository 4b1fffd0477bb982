// Package release says which build of Rig is running.
package release

import "runtime/debug"

// Version returns the version that the Go tool stamped on the binary.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
