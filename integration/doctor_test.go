package integration

func doctorRoutes() []routeAccess { return nil }
