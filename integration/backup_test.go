package integration

func backupRoutes() []routeAccess {
	return []routeAccess{{"GET /v1/backup", "", "", "owner", "backup"}, {"POST /v1/backup", "", "", "owner", "backup"}}
}
