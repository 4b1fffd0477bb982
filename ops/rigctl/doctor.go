package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/doctor"
	"github.com/rig/rig/internal/release"
	"github.com/rig/rig/internal/term"
	"github.com/rig/rig/rigd/client"
)

// ownSkew is how far rigctl's clock may be from the daemon's before ages and --since mislead.
const ownSkew = 2 * time.Second

func (a *app) doctor() *cobra.Command {
	return &cobra.Command{
		Use: "doctor", Short: "Check what commonly goes wrong, on every host; exit 1 if anything fails", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			a.parsed = true
			ctx := command.Context()
			findings, err := a.consult(ctx)
			if ctx.Err() != nil {
				return ctx.Err()
			} else if err != nil {
				findings = a.examineAlone(ctx, err)
			}
			findings = append(findings, doctor.Contexts(configs.ContextsFile())...)
			return a.showFindings(findings, err == nil)
		},
	}
}

// consult asks the daemon, and compares this machine with the daemon's.
func (a *app) consult(ctx context.Context) (findings []doctor.Finding, err error) {
	rig, err := a.target.connect()
	if err != nil {
		return nil, err
	}
	defer rig.Close()
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(time.Duration(a.timeout), answerWait))
	defer cancel()
	asked := time.Now()
	d, err := rig.Doctor(ctx)
	if err != nil {
		return nil, err
	}
	for _, f := range d.Findings {
		findings = append(findings, doctor.Finding(f))
	}
	// The daemon read its clock at some moment during the call, so only a time outside the call is skew.
	skew := max(asked.Sub(d.Time), 0) + min(time.Since(d.Time), 0)
	pair := []doctor.Host{{Name: d.Host, Version: d.Version}, {Name: "rigctl", Version: release.Version(), Skew: &skew}}
	differences := slices.DeleteFunc(slices.Concat(doctor.Clocks(pair, ownSkew), doctor.Versions(pair)), func(f doctor.Finding) bool { return f.Status == doctor.OK })
	return append(findings, differences...), nil
}

// examineAlone says why the daemon gave no diagnosis, and checks its files if they are on this machine.
func (a *app) examineAlone(ctx context.Context, silence error) []doctor.Finding {
	findings := []doctor.Finding{whySilent(silence)}
	path, err := a.target.findConfig()
	if err != nil || !a.target.bySocket || a.target.dataDir != "" && a.target.config == "" || client.StatusOf(silence) != 0 {
		return findings
	}
	config, err := configs.Load(path, configs.Overrides{DataDir: cmp.Or(a.target.dataDir, os.Getenv("RIGD_DATA_DIR")), Listen: os.Getenv("RIGD_LISTEN")})
	if err != nil {
		return append(findings, doctor.Finding{Check: "config", Status: doctor.Fail, Detail: err.Error(), Remedy: "mend it, since rigd cannot start on it"})
	}
	if errors.Is(silence, errNotRunning) || errors.Is(silence, syscall.ECONNREFUSED) {
		if conn, err := net.DialTimeout("tcp", config.Listen, time.Second); err == nil {
			_ = conn.Close()
			findings = append(findings, doctor.Finding{Check: "daemon", Status: doctor.Fail, Detail: "another program listens on " + config.Listen, Remedy: "stop that, or change listen"})
		}
	}
	uid, _ := strconv.Atoi(cmp.Or(ownerOf(string(config.DataDir)), strconv.Itoa(os.Geteuid()))) // both are numbers
	return doctor.Of(config.Host, slices.Concat(findings, rehearsal(ctx, path, config),
		doctor.Files(config.Private(), uid), doctor.Isolation(config.Entities, uid), doctor.Disk(string(config.DataDir)), doctor.Clock(), doctor.Rqlite(config.Store.Rqlite)))
}

func whySilent(err error) doctor.Finding {
	const start = `start it, or see why it ended in "journalctl -u rigd" (with --user for your own unit); agents that it left run unwatched until then`
	f := doctor.Finding{Check: "daemon", Status: doctor.Fail}
	f.Detail, f.Remedy, _ = strings.Cut(err.Error(), "; ")
	switch {
	case errors.Is(err, errNotRunning):
		f.Remedy = start
	case errors.Is(err, syscall.ECONNREFUSED):
		f.Detail, f.Remedy = f.Detail+", so it has died or was never started there", start
	case errors.Is(err, context.DeadlineExceeded):
		f.Detail, f.Remedy = "rigd does not answer: it is frozen, still starting, or out of reach", "look at its log, and restart it, which leaves the agents running"
	case errors.Is(err, fs.ErrPermission):
		f.Status, f.Remedy = doctor.Unknown, "run as rigd's user or as root, or set RIG_URL and RIG_TOKEN"
	case client.StatusOf(err) == http.StatusUnauthorized || client.StatusOf(err) == http.StatusForbidden:
		f.Status, f.Remedy = doctor.Unknown, "use the token of an owner or an operator"
	}
	return f
}

// rehearsal has "rigd --check" look at what rigctl cannot: certificates, commands and sandboxes.
func rehearsal(ctx context.Context, path string, config *configs.Config) []doctor.Finding {
	findings := []doctor.Finding{{Check: "config", Status: doctor.OK, Detail: path + " is valid"}}
	warnings := config.Doubts()
	if rigd, err := findRigd(); err == nil { // or else the last finding says what is missing
		if warnings, err = checkAs(ctx, nil, os.Environ(), rigd, path); err != nil {
			findings[0] = doctor.Finding{Check: "config", Status: doctor.Fail, Detail: err.Error(), Remedy: "mend it, since rigd cannot start on it"}
		}
	}
	for _, warning := range warnings {
		detail, remedy, _ := strings.Cut(warning, "; ")
		findings = append(findings, doctor.Finding{Check: choose(slices.Contains(config.Doubts(), warning), "config", "commands"), Status: doctor.Warn, Detail: detail, Remedy: remedy})
	}
	return append(findings, doctor.Finding{
		Check: "commands", Status: doctor.Unknown, Detail: "the daemon's PATH and user may differ from this shell's", Remedy: "run this again when rigd is up",
	})
}

// showFindings fails unless the daemon was heard, since without it nothing says that all is well.
func (a *app) showFindings(findings []doctor.Finding, heard bool) error {
	result := struct {
		OK       bool             `json:"ok"`
		Findings []client.Finding `json:"findings"`
	}{}
	count, seriousness := map[string]int{}, []string{doctor.OK, doctor.Unknown, doctor.Warn, doctor.Fail}
	for _, f := range findings {
		result.Findings = append(result.Findings, client.Finding(f))
		count[f.Status]++
	}
	result.OK = heard && count[doctor.Fail] == 0
	err := a.show(result, func() {
		slices.SortStableFunc(findings, func(x, y doctor.Finding) int { // the worst last, where the eye is
			return cmp.Compare(slices.Index(seriousness, x.Status), slices.Index(seriousness, y.Status))
		})
		a.printFindings(findings)
		a.say("\n%d failed, %s, %d unknown, %d ok.", count[doctor.Fail], counted(count[doctor.Warn], "warning", "warnings"), count[doctor.Unknown], count[doctor.OK])
	})
	if err == nil && !result.OK {
		return exitStatus(failed)
	}
	return err
}

// printFindings prints once what several hosts have found alike.
func (a *app) printFindings(findings []doctor.Finding) {
	const columns = "%-7s  %-11s  %s"
	hosts, named := map[doctor.Finding][]string{}, map[string]bool{}
	var distinct []doctor.Finding
	for _, f := range findings {
		host := f.Host
		if f.Host = ""; hosts[f] == nil {
			distinct = append(distinct, f)
		}
		if hosts[f] = append(hosts[f], host); host != "" {
			named[host] = true
		}
	}
	for _, f := range distinct {
		where := strings.Join(hosts[f], ", ")
		lines := strings.Split(choose(where == "" || len(named) < 2, "", "["+where+"] ")+f.Detail, "\n")
		if f.Remedy != "" {
			lines = append(lines, "-> "+f.Remedy)
		}
		a.say(columns, f.Status, f.Check, term.Line(lines[0]))
		for _, line := range lines[1:] {
			a.say(columns, "", "", term.Line(line))
		}
	}
}
