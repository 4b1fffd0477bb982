package api

func (a *API) routeDiscovery() {}
