package api

type console struct{}

func (a *API) routeConsole() {}
