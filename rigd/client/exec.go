package client

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
)

// Exec asks how to run a command as an entity.
type Exec struct {
	Command  []string `json:"command" minItems:"1" maxItems:"1000" nullable:"false"`
	Instance int      `json:"instance,omitempty" minimum:"0"`
	Terminal string   `json:"terminal,omitempty" maxLength:"200" pattern:"^[!-~]*$" doc:"The caller's TERM, if the command will be on a terminal."`
	Boot     string   `json:"boot" doc:"The caller's /proc/sys/kernel/random/boot_id, which shows that it is on the daemon's machine."`
}

// Execution is what to execute. Its environment holds the entity's secrets.
type Execution struct {
	Path      string   `json:"path"`
	Args      []string `json:"args"`
	Env       []string `json:"env"`
	Dir       string   `json:"dir"`
	User      *User    `json:"user,omitempty" doc:"Absent for the daemon's own."`
	Sandboxed bool     `json:"sandboxed" doc:"It will be in a session of its own, where a terminal cannot suspend it."`
}

// User is a Unix user, by number.
type User struct {
	UID    uint32   `json:"uid"`
	GID    uint32   `json:"gid"`
	Groups []uint32 `json:"groups"`
}

// Exec calls run with the way to execute a command as an entity on this machine. The RIG_TOKEN in it works until run returns.
func (c *Client) Exec(ctx context.Context, entity string, e Exec, run func(Execution) error) error {
	if e.Boot == "" {
		boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // without it, the daemon says that this is another machine
		e.Boot = strings.TrimSpace(string(boot))
	}
	var ran error
	err := c.do(ctx, post(e, "entities", entity, "exec"), func(body io.Reader) error {
		var execution Execution
		if err := json.NewDecoder(body).Decode(&execution); err != nil {
			return fmt.Errorf("cannot read how to run the command: %w", err)
		}
		ran = run(execution) // kept apart, since a failure must not have it run again
		return nil
	})
	if err != nil {
		return err
	}
	return ran
}
