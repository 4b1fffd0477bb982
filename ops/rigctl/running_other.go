//go:build !linux

package main

// runningDaemons finds none, since rigd runs only on Linux.
func runningDaemons() []string { return nil }
