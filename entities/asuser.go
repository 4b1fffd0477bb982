package entities

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"syscall"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities/internal/wire"
)

// AsUser runs this very program with some arguments as the entity's user and in its sandbox, and returns what it
// printed. It is for Rig's own work on an entity's files, which leaves no process behind and so needs no keeper.
func (h *Host) AsUser(ctx context.Context, spec *configs.Entity, input []byte, args ...string) ([]byte, error) {
	var order wire.Order
	if err := becomeUser(spec.Process.User, &order, map[string]string{}); err != nil {
		return nil, err
	}
	command := exec.CommandContext(ctx, "/proc/self/exe", args...) // which needs no way through the directories above it
	var complaint bytes.Buffer
	command.Dir, command.Env, command.Stdin, command.Stderr = "/", []string{}, bytes.NewReader(input), &complaint
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Credential: order.Credential()}
	if err := h.confineOwn(spec, command, order); err != nil {
		return nil, err
	}
	runtime.LockOSThread() // the signal comes when the thread that started it ends
	defer runtime.UnlockOSThread()
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("cannot work as the user of %s: %w %.200q", spec.Name, err, strings.TrimSpace(complaint.String()))
	}
	return output, nil
}
