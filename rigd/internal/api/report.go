package api

func (a *API) routeReport() {}
