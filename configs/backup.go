package configs

// Backup says when backups are made, and what becomes of them.
type Backup struct{}

func checkBackup(*section, *Config) {}
