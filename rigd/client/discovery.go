package client

import "context"

// TargetGroup is one host, in the format of Prometheus's HTTP service discovery.
type TargetGroup struct {
	Targets []string     `json:"targets" doc:"The one address at which to scrape it."`
	Labels  TargetLabels `json:"labels"`
}

// TargetLabels are what Prometheus is told of a host.
type TargetLabels struct {
	Instance string `json:"instance" doc:"The host's name."`
	Scheme   string `json:"__scheme__" enum:"http,https"`
}

// Discover lists the hosts that can be scraped from where the caller is, whether or not they are up.
func (c *Client) Discover(ctx context.Context) ([]TargetGroup, error) {
	return call[[]TargetGroup](ctx, c, get(nil, "discovery"))
}
