// Package release says which build of Rig is running.
package release

import "runtime/debug"

// stamp is set by the Makefile, through the linker.
var stamp string

// Version returns the version that make, or else the Go tool, stamped on the binary.
func Version() string {
	if stamp != "" {
		return stamp
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
