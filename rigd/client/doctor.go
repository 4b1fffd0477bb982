package client

import (
	"context"
	"time"
)

// Finding is the outcome of one check. A check that finds several faults has a finding for each.
type Finding struct {
	Host   string `json:"host" doc:"Empty unless it is about one host."`
	Check  string `json:"check"`
	Status string `json:"status" enum:"ok,warn,fail,unknown"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

// Diagnosis is what the checks of every host found.
type Diagnosis struct {
	Findings []Finding `json:"findings"`
	Host     string    `json:"host" doc:"The host that answered."`
	Version  string    `json:"version" doc:"Of its rigd."`
	Time     time.Time `json:"time" doc:"On its clock, as it answered."`
}

// Doctor has every host check what commonly goes wrong. It changes nothing.
func (c *Client) Doctor(ctx context.Context) (Diagnosis, error) {
	return call[Diagnosis](ctx, c, get(nil, "doctor"))
}
