package configs

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rig/rig/internal/calendar"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/weburl"
)

const (
	maxReceivers = 16
	maxChosen    = 100 // capabilities of a heartbeat
)

// Alerts says what counts as wrong, and who is told.
type Alerts struct {
	Notices     Notices  `yaml:",inline"`
	MailAge     Duration `yaml:"mail_age" off:"true" min:"100ms" doc:"How long an entity's mail may wait. Default: 1h."`
	TaskAge     Duration `yaml:"task_age" off:"true" min:"100ms" doc:"How long a task may wait to be claimed. Default: 1h."`
	ApprovalAge Duration `yaml:"approval_age" off:"true" min:"100ms" doc:"How long an approval may wait for a person. Default: 30m."`
}

// Notices says who is told what, and when. It is the same for rigd and for rigctl watch.
type Notices struct {
	To        []Receiver `yaml:"to" doc:"Who gets alerts and reports. Default: nobody; they are only listed."`
	Every     Duration   `yaml:"every" min:"100ms" max:"10m" doc:"Time between looks. Default: 15s."`
	For       Duration   `yaml:"for" max:"1d" doc:"How long a symptom must last to be an alert, and be gone to be over. Default: 1m."`
	Group     Duration   `yaml:"group" max:"1d" doc:"The least time between two notices to a receiver; what happens meanwhile goes in one. Default: 1m."`
	Repeat    Duration   `yaml:"repeat" min:"100ms" max:"30d" doc:"Time between repeats of an alert that nobody has acknowledged. Default: 1h."`
	Heartbeat *Heartbeat `yaml:"heartbeat" doc:"A URL that is called only while all is well, for a service that alerts on silence."`
	Report    *Report    `yaml:"report" doc:"When the receivers get a report of the time since the last."`
}

// Receiver is one place to which notices go. It has one of Webhook, WebhookFile, Command and Telegram.
type Receiver struct {
	Webhook     string  `yaml:"webhook" doc:"A URL that takes a POST."`
	WebhookFile Path    `yaml:"webhook_file" doc:"A file that holds such a URL, if that is a secret. Read at each delivery."`
	Command     Command `yaml:"command" doc:"Gets the notice on standard input, and must exit 0."`
	Telegram    string  `yaml:"telegram" doc:"The numeric id of a chat, which for a person is their user id."`
	Format      string  `yaml:"format" enum:"json,text" doc:"Default: json for a webhook, and text for a command."`

	Dir Path `yaml:"-"` // of the file that declares it
}

// Heartbeat is an outbound sign of life.
type Heartbeat struct {
	URL          string   `yaml:"url" doc:"Called with GET."`
	URLFile      Path     `yaml:"url_file" doc:"A file that holds the URL, if that is a secret. Read at each call."`
	Every        Duration `yaml:"every" min:"100ms" max:"1d" doc:"Default: 1m."`
	Capabilities []string `yaml:"capabilities" doc:"Those that must be proven: ENTITY/NAME, or /NAME for the host's, in which * stands for any text. Default: [/*]."`
}

func (h *Heartbeat) preset() { h.Every, h.Capabilities = Duration(time.Minute), []string{"/*"} }

// Report is the schedule of reports.
type Report struct {
	Cron     string `yaml:"cron" required:"true" doc:"Five fields, as in 0 8 * * *, or @daily."`
	Timezone string `yaml:"timezone" doc:"As in Europe/Berlin. Default: UTC."`
}

func defaultAlerts() Alerts {
	return Alerts{
		Notices: Notices{Every: Duration(15 * time.Second), For: Duration(time.Minute), Group: Duration(time.Minute), Repeat: Duration(time.Hour)},
		MailAge: Duration(time.Hour), TaskAge: Duration(time.Hour), ApprovalAge: Duration(30 * time.Minute),
	}
}

// Files returns those that hold a secret URL.
func (n Notices) Files() (files []Path) {
	for _, r := range n.To {
		files = append(files, r.WebhookFile)
	}
	if n.Heartbeat != nil {
		files = append(files, n.Heartbeat.URLFile)
	}
	return distinct(files)
}

// CheckURL returns what is wrong with a URL that Rig is to call. It never shows it, since it may be a secret.
func CheckURL(text string) error {
	_, err := weburl.Parse(text, "https://example.org/hook")
	if err == nil && strings.Contains(text, " ") {
		return errors.New("this is not an HTTP URL, since it holds a space; write that as %20")
	}
	return err
}

// Chat returns the id of the receiver's Telegram chat.
func (r Receiver) Chat() (int64, error) {
	id, err := strconv.ParseInt(r.Telegram, 10, 64)
	if err != nil || id == 0 {
		return 0, fmt.Errorf("%.40q is not a chat's id; that is a number, and a person's is their user id", r.Telegram)
	}
	return id, nil
}

func checkNotices(s *section, n *Notices, dir string, bot *Telegram) {
	if len(n.To) > maxReceivers {
		s.fail("alerts.to", "there are at most %d; let one of them pass notices on", maxReceivers)
		return
	}
	for i := range n.To {
		n.To[i].Dir = Path(dir)
		checkReceiver(s, item("alerts.to", i), n.To[i], bot)
	}
	if n.Heartbeat != nil {
		checkHeartbeat(s, *n.Heartbeat)
	}
	if r := n.Report; r != nil && checkRequired(s, "alerts.report", reflect.ValueOf(r)) {
		_, err := calendar.Parse(r.Cron, r.Timezone)
		if s.check("alerts.report", err); len(n.To) == 0 {
			s.fail("alerts.report", "nobody would get it; add a receiver to alerts.to")
		}
	}
}

func checkReceiver(s *section, key string, r Receiver, bot *Telegram) {
	switch given := slices.DeleteFunc([]bool{r.Webhook != "", r.WebhookFile != "", len(r.Command) > 0 && r.Command[0] != "", r.Telegram != ""}, func(is bool) bool { return !is }); {
	case len(given) != 1:
		s.fail(key, "a receiver has exactly one of webhook, webhook_file, command and telegram, and this has %d", len(given))
	case r.Webhook != "":
		s.check(key+".webhook", CheckURL(r.Webhook))
	case r.Telegram != "" && bot == nil:
		s.fail(key+".telegram", "there is no bot to send it; add telegram: {token_file: FILE}")
	case r.Telegram != "" && r.Format != "":
		s.fail(key+".format", "Telegram always gets text; remove this key")
	case r.Telegram != "":
		_, err := r.Chat()
		s.check(key+".telegram", err)
	}
}

func checkHeartbeat(s *section, h Heartbeat) {
	const key = "alerts.heartbeat"
	if (h.URL == "") == (h.URLFile == "") {
		s.fail(key, "give either url or url_file")
	} else if h.URL != "" {
		s.check(key+".url", CheckURL(h.URL))
	}
	if len(h.Capabilities) == 0 || len(h.Capabilities) > maxChosen {
		s.fail(key+".capabilities", "list from 1 to %d, or leave the key out for the host's own", maxChosen)
		return
	}
	for i, pattern := range h.Capabilities {
		entity, name, _ := strings.Cut(strings.ReplaceAll(pattern, "*", "x"), "/")
		if entity != "" && ident.CheckName(entity) != nil || ident.CheckName(name) != nil {
			s.fail(item(key+".capabilities", i), "%.130q names no capability; write ENTITY/NAME, or /NAME for the host's", pattern)
		}
	}
}
