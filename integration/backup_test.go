package integration

func backupRoutes() []routeAccess { return nil }
