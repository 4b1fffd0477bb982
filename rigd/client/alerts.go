package client

import (
	"context"
	"time"
)

// Symptom is one thing that is wrong now.
type Symptom struct {
	ID      string `json:"id" doc:"The same for as long as the same thing is wrong."`
	Kind    string `json:"kind" doc:"Such as capability_down or host_down."`
	Host    string `json:"host,omitempty"`
	Entity  string `json:"entity,omitempty"`
	Subject string `json:"subject,omitempty" doc:"A capability, a queue, an account or a schedule, if the kind has one."`
	Summary string `json:"summary"`
	Cause   string `json:"cause,omitempty" doc:"What it follows from, if that is known. It then starts no alert of its own."`
}

// The kinds of symptom that hide others, which are not over while they cannot be seen.
const (
	HostDown    = "host_down"   // those of that host
	NoQuorum    = "no_quorum"   // those of no one host
	Unreachable = "unreachable" // all; only an outside watcher has it
)

// Symptoms is what is wrong with the fleet now.
type Symptoms struct {
	Symptoms []Symptom `json:"symptoms"`
}

// Symptoms looks at the whole fleet.
func (c *Client) Symptoms(ctx context.Context) (Symptoms, error) {
	return call[Symptoms](ctx, c, get(nil, "symptoms"))
}

// Alert is a symptom that has lasted.
type Alert struct {
	Symptom
	Since          time.Time  `json:"since"`
	NotifiedAt     *time.Time `json:"notified_at" doc:"When a receiver last took it."`
	AcknowledgedBy string     `json:"acknowledged_by,omitempty" doc:"It is not repeated, and its recovery is still told."`
	SilencedBy     string     `json:"silenced_by,omitempty" doc:"The id of a silence that matches it."`
}

// NewSilence selects the alerts that are not to be sent. An empty field matches all, and * stands for any text.
type NewSilence struct {
	Kind    string   `json:"kind,omitempty"`
	Host    string   `json:"host,omitempty"`
	Entity  string   `json:"entity,omitempty"`
	Subject string   `json:"subject,omitempty"`
	For     Duration `json:"for" doc:"At most 30 days."`
	Reason  string   `json:"reason,omitempty"`
}

// Silence is one that was made.
type Silence struct {
	NewSilence
	ID    string    `json:"id"`
	Actor string    `json:"actor"`
	Until time.Time `json:"until"`
}

// Alerts is what fires, and what is silenced.
type Alerts struct {
	Alerts     []Alert    `json:"alerts"`
	Silences   []Silence  `json:"silences"`
	Sender     string     `json:"sender" doc:"The host that keeps and sends them now."`
	ReportedAt *time.Time `json:"reported_at,omitempty" doc:"Where the next scheduled report starts."`
	// Receivers is empty if alerts are only listed.
	Receivers []Receiver `json:"receivers"`
}

// Receiver is one place to which alerts go.
type Receiver struct {
	Name    string `json:"name" doc:"Its kind and its number, since its address may be secret."`
	Failure string `json:"failure,omitempty" doc:"Why the last delivery failed, if none has succeeded since."`
	// These are for one who keeps a copy.
	Told       []string `json:"told,omitempty" doc:"The ids of the alerts that it has been sent."`
	Recoveries []Alert  `json:"recoveries,omitempty" doc:"Those whose end it has yet to be told."`
}

// Acknowledgement names alerts that a person has seen.
type Acknowledgement struct {
	IDs []string `json:"ids,omitempty" doc:"Default: all that fire now."`
}

// Alerts returns those of the whole fleet.
func (c *Client) Alerts(ctx context.Context) (Alerts, error) {
	return call[Alerts](ctx, c, get(nil, "alerts"))
}

// AlertsToCopy is [Client.Alerts] with the silences that have lately ended, for one who keeps a copy and must end them too.
func (c *Client) AlertsToCopy(ctx context.Context) (Alerts, error) {
	return call[Alerts](ctx, c, get(query{}.with("ended", "true"), "alerts"))
}

// AcknowledgeAlerts stops the repeats of some alerts, or of all. It returns those that it acknowledged.
func (c *Client) AcknowledgeAlerts(ctx context.Context, ids ...string) (Alerts, error) {
	return call[Alerts](ctx, c, post(Acknowledgement{ids}, "alerts", "ack"))
}

// Receivers is how each of them fared.
type Receivers struct {
	Receivers []Receiver `json:"receivers"`
}

// TestReceivers has the daemon send a notice to each of its own receivers.
func (c *Client) TestReceivers(ctx context.Context) (Receivers, error) {
	return call[Receivers](ctx, c, post(nil, "alerts", "test"))
}

// Silence keeps the alerts that match from being sent, for a time.
func (c *Client) Silence(ctx context.Context, s NewSilence) (Silence, error) {
	return call[Silence](ctx, c, post(s, "silences"))
}

// Unsilence ends a silence early.
func (c *Client) Unsilence(ctx context.Context, id string) error {
	_, err := call[Done](ctx, c, remove("silences", id))
	return err
}
