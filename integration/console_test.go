package integration

func consoleRoutes() []routeAccess { return nil }
