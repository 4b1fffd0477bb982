package agentcli

// Main runs a Job, given as JSON, and returns 0 only if it succeeded.
func Main(job string) (exit int) { return 1 }
