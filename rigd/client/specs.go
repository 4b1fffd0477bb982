package client

import "context"

// Spec is a name in the fleet, and where it comes from.
type Spec struct {
	Name      string   `json:"name"`
	Source    string   `json:"source" enum:"file,applied,orphaned" doc:"An orphaned spec came from the file of a host that has left."`
	Host      string   `json:"host,omitempty" doc:"Whose file declares it."`
	Hosts     []string `json:"hosts,omitempty" doc:"Absent if it is pinned."`
	Instances int      `json:"instances"`
}

// Specs is a page of specs.
type Specs struct {
	Specs []Spec `json:"specs"`
	Paging
}

// Specs lists the fleet's registered names.
func (c *Client) Specs(ctx context.Context, page Page) (Specs, error) {
	return call[Specs](ctx, c, get(page.query(), "specs"))
}

// Application is a file of entities for the whole fleet.
type Application struct {
	Text   string `json:"text" doc:"YAML or JSON, with entities and perhaps defaults."`
	File   string `json:"file,omitempty" maxLength:"4096" doc:"Its name, for messages."`
	Dir    string `json:"dir,omitempty" maxLength:"4096" pattern:"^/" doc:"Where its relative paths start on the hosts. Without it they are refused."`
	Prune  bool   `json:"prune,omitempty" doc:"Remove the applied specs that it does not have."`
	DryRun bool   `json:"dry_run,omitempty"`
	Digest string `json:"digest,omitempty" doc:"From a dry run: refuse if the difference is no longer that one."`
}

// Plan is the difference that an application makes.
type Plan struct {
	Differences []Difference `json:"differences"`
	Warnings    []string     `json:"warnings,omitempty"`
	Digest      string       `json:"digest"`
	Applied     bool         `json:"applied"`
}

// Difference is what happens to one entity's spec.
type Difference struct {
	Name    string   `json:"name"`
	Action  string   `json:"action" enum:"add,change,remove"`
	Changes []Change `json:"changes" doc:"For a new spec, from the defaults."`
}

// Change is one key that differs. A value is empty if the key is not set.
type Change struct {
	Key string `json:"key"`
	Old string `json:"old"`
	New string `json:"new"`
}

// Apply stores entities' specs for the whole fleet, all or none.
func (c *Client) Apply(ctx context.Context, a Application) (Plan, error) {
	return call[Plan](ctx, c, post(a, "specs"))
}

// RemoveSpec removes a spec that was applied. The entity's memory and mail are kept.
func (c *Client) RemoveSpec(ctx context.Context, name string) error {
	_, err := call[Done](ctx, c, remove("specs", name))
	return err
}
