package backup

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/redact"
)

const (
	// Of the command's output the last bytes are kept, and fewer are shown, so that a secret is whole when it is looked for.
	keptOutput  = 8 << 10
	shownOutput = 300
)

// runCommand passes the path in the environment, where no shell can take it for code.
func (b *Backups) runCommand(ctx context.Context, c *configs.Backup, path string) error {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout.Duration())
	defer cancel()
	var output tail
	command := exec.CommandContext(ctx, c.Command[0], c.Command[1:]...)
	command.Dir, command.Stdout, command.Stderr, command.WaitDelay = string(c.CommandDir), &output, &output, time.Second
	command.Env = append(slices.DeleteFunc(slices.Clone(b.Environ), func(v string) bool { return strings.HasPrefix(v, "NOTIFY_SOCKET=") }), "RIG_BACKUP="+path)
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	switch err := command.Run(); {
	case err == nil || errors.Is(err, exec.ErrWaitDelay): // it succeeded, and left something such as an ssh master behind
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("it took over %s; raise backup.timeout", c.Timeout)
	case len(output) == 0:
		return err
	default:
		clean, _ := redact.Text(string(output), nil)
		clean = strings.Join(strings.Fields(strings.ReplaceAll(clean, "\x00", "")), " ")
		return fmt.Errorf("%w: %s", err, strings.ToValidUTF8(clean[max(0, len(clean)-shownOutput):], ""))
	}
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-keptOutput):]
	return len(p), nil
}
