package api

// Backups makes backups.
type Backups interface{}

func (a *API) routeBackups() {}
