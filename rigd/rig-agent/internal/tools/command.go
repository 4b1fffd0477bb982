package tools

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/formula"
	"github.com/rig/rig/rigd/rig-agent/internal/confine"
)

type commandArguments struct {
	Command []string `json:"command" jsonschema:"The program and its arguments. No shell reads them."`
	Input   string   `json:"input,omitempty" jsonschema:"Its standard input."`
}

func (b *Box) addCommand() {
	box := b.job.Spec.Process.Sandbox
	if !b.job.Spec.Native.Tools.Command || box == nil {
		return
	}
	placed := func(paths []configs.Path) (all []string) {
		for _, path := range paths {
			all = append(all, strings.ReplaceAll(string(path), configs.InstanceMark, os.Getenv("RIG_INSTANCE")))
		}
		return all
	}
	paths := confine.Paths{Read: placed(box.ReadOnly), Write: placed(box.Writable)}
	description := fmt.Sprintf("Run a command without network, and get its output. It starts in the first of %q, which it may change, and may read %q.", paths.Write, paths.Read)
	b.add(builtin("command", configs.WriteTool, description, func(ctx context.Context, _ Call, in commandArguments) (formula.Value, error) {
		return runConfined(ctx, paths, in)
	}).beyondRig())
}

// runConfined has an outcome whatever happens, since it sees the command end. One that fails may be tried again.
func runConfined(ctx context.Context, paths confine.Paths, in commandArguments) (formula.Value, error) {
	if len(in.Command) == 0 {
		return nil, notDone{errors.New("the command is empty")}
	}
	self, selfErr := os.Executable()
	home, err := os.MkdirTemp("", "command-") // not all of /tmp, where the entity's own directory may be
	if err = cmp.Or(selfErr, err); err != nil {
		return nil, notDone{err}
	}
	defer os.RemoveAll(home)
	paths.Write = append(slices.Clone(paths.Write), home)
	allowed, _ := json.Marshal(paths) // plain data always marshals
	output := &head{}
	c := exec.CommandContext(ctx, self, append([]string{confine.Argument, string(allowed)}, in.Command...)...)
	c.Dir, c.Stdin, c.Stdout, c.Stderr, c.WaitDelay = paths.Write[0], strings.NewReader(in.Input), output, output, time.Second
	c.Env = append(environment(func(name string) bool { return slices.Contains([]string{"PATH", "LANG", "TZ", "RIG_RUN"}, name) }), "HOME="+home, "TMPDIR="+home)
	c.SysProcAttr, c.Cancel = &syscall.SysProcAttr{Setpgid: true}, func() error { return syscall.Kill(-c.Process.Pid, syscall.SIGKILL) }
	if err = c.Run(); c.Process != nil {
		_ = c.Cancel() // what it left in the background
	}
	if ctx.Err() != nil {
		err = errors.New("it took too long, and was killed")
	}
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return nil, notDone{fmt.Errorf("%w\n%s", err, &output.kept)}
	}
	return parsed(output.kept.String()), nil
}

// head keeps the start of what is written, and drops the rest.
type head struct{ kept bytes.Buffer }

func (h *head) Write(text []byte) (int, error) {
	h.kept.Write(text[:min(len(text), maxRead-h.kept.Len())])
	return len(text), nil
}
