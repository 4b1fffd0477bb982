package api

// Doctor examines the host.
type Doctor interface{}

func (a *API) routeDoctor() {}
