// Package doctor judges what commonly goes wrong with an installation.
//
// Each check is a function from facts to findings, and changes nothing. The daemon supplies the
// facts; while it is down, rigctl makes the checks that need only files. A check that has nothing
// to judge, such as that of a certificate without TLS, returns no finding.
package doctor

import (
	"fmt"
	"strings"
)

// The statuses of a finding.
const (
	OK      = "ok"
	Warn    = "warn"    // it works, and may not go on working
	Fail    = "fail"    // it does not work, or is not safe
	Unknown = "unknown" // it could not be checked
)

// maxNamed is how many names a finding lists before it only counts.
const maxNamed = 8

// Finding is the outcome of a check.
type Finding struct{ Host, Check, Status, Detail, Remedy string }

// Of says which host some findings are about.
func Of(host string, findings []Finding) []Finding {
	for i := range findings {
		findings[i].Host = host
	}
	return findings
}

// report collects the findings of one check.
type report struct {
	check    string
	findings []Finding
}

// add takes a text in the form of Rig's errors: the cause, a semicolon, and the remedy.
func (r *report) add(status, format string, args ...any) {
	f := Finding{Check: r.check, Status: status, Detail: strings.ToValidUTF8(fmt.Sprintf(format, args...), "\uFFFD")}
	if at := strings.LastIndex(f.Detail, "; "); at >= 0 && status != OK {
		f.Detail, f.Remedy = f.Detail[:at], f.Detail[at+2:]
	}
	r.findings = append(r.findings, f)
}

// or returns the findings, or else that all is well.
func (r *report) or(format string, args ...any) []Finding {
	if len(r.findings) == 0 {
		r.add(OK, format, args...)
	}
	return r.findings
}

func listed(names []string) string {
	if len(names) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamed], ", "), len(names)-maxNamed)
	}
	return strings.Join(names, ", ")
}
