// Package integration tests Rig from outside: real binaries, real agents, real
// signals. What a test concludes comes from the API, from /proc, or from records
// that the agents keep themselves.
package integration
