package backupfile

// RestoreArgument has rigd restore the backup that follows it into the data directory after that,
// and print [Restored] as JSON. rigctl leaves that work to rigd, which has SQLite and the tables.
const RestoreArgument = "--restore-backup"

// Restored is the outcome of a restore. Its numbers are what a person has to review.
type Restored struct {
	Backup  Manifest `json:"backup"`
	DataDir string   `json:"data_dir"`
	Hosts   []string `json:"hosts"` // of the fleet that the backup is from; none if its host was alone

	Tokens    int `json:"tokens_revoked"`
	Approvals int `json:"approvals_revoked"`
	Effects   int `json:"effects_unknown"`
	Plans     int `json:"plans_failed"`
	Schedules int `json:"schedules_skipped"`
	Messages  int `json:"messages_waiting"`
	Tasks     int `json:"tasks_waiting"`
}
