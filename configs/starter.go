package configs

import _ "embed" // for the starter

//go:embed examples/starter.yaml
var starter string

// Starter returns a commented configuration that runs as it stands.
func Starter() string { return starter }
