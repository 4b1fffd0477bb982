package integration

func reportRoutes() []routeAccess { return nil }
