package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/formula"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/rig-agent/internal/transcript"
)

const (
	filePlan   = "file_plan"
	maxEntries = 1000
)

type readArguments struct {
	Path   string `json:"path"`
	Offset int64  `json:"offset,omitempty" jsonschema:"The byte to start at."`
}

type listArguments struct {
	Path string `json:"path,omitempty"`
}

type planArguments struct {
	Root  string `json:"root,omitempty"`
	Steps []struct {
		Op      string  `json:"op" jsonschema:"write, move or delete."`
		Path    string  `json:"path" jsonschema:"Below the root."`
		To      string  `json:"to,omitempty" jsonschema:"Of a move."`
		Content *string `json:"content,omitempty" jsonschema:"Of a write: the whole file."`
	} `json:"steps"`
}

func (b *Box) roots() []configs.Path {
	return slices.Concat(b.job.Spec.FileRoots, b.job.Spec.Native.Tools.Files)
}

func (b *Box) addFiles() {
	if len(b.roots()) == 0 {
		return
	}
	where := fmt.Sprintf(" below %q. A relative path starts at the first.", b.roots())
	b.add(builtin("file_read", configs.ReadTool, "Read a text file"+where, b.readFile).beyondRig())
	b.add(builtin("file_list", configs.ReadTool, "List a directory"+where, b.listFiles).beyondRig())
	if roots := b.job.Spec.FileRoots; len(roots) > 0 && b.mayOwn(grant.Actions) && b.holder.Has(grant.Tool, filePlan) {
		b.add(builtin(filePlan, configs.WriteTool, fmt.Sprintf("Change files below one of %q, all or none, once that is approved.", roots), b.plan))
	}
}

// open follows no link out of a root, and refuses what is hidden under whatever name it is reached.
func (b *Box) open(path string) (*os.File, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(string(b.roots()[0]), path)
	}
	path = filepath.Clean(path)
	i := slices.IndexFunc(b.roots(), configs.Path(path).Within)
	if i < 0 {
		return nil, fmt.Errorf("%.300q is not below %q", path, b.roots())
	}
	root, err := os.OpenRoot(string(b.roots()[i]))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	f, err := root.OpenFile("./"+strings.TrimPrefix(path, root.Name()), os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe would wait for a writer
	if err != nil {
		return nil, err
	}
	opened, err := os.Readlink(fmt.Sprint("/proc/self/fd/", f.Fd()))
	if err != nil || slices.ContainsFunc(append(b.job.Hidden, "/proc"), func(hidden configs.Path) bool {
		target, _ := filepath.EvalSymlinks(string(hidden))
		return target != "" && configs.Path(opened).Within(configs.Path(target))
	}) {
		return nil, errors.Join(fmt.Errorf("%.300q is private", path), f.Close())
	}
	return f, nil
}

func (b *Box) readFile(_ context.Context, c Call, in readArguments) (formula.Value, error) {
	f, err := b.open(in.Path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() || in.Offset < 0 {
		return nil, fmt.Errorf("%.300q is not a regular file, or the offset is negative", in.Path)
	}
	const noteRoom = 80
	text, err := b.page(f, min(in.Offset, info.Size()), int64(c.MaxResult-noteRoom))
	if end := in.Offset + int64(len(text)); slices.Contains(text, 0) {
		return nil, fmt.Errorf("%.300q is not text", in.Path)
	} else if end < info.Size() {
		return fmt.Sprintf("%s\n[cut: %d bytes in all; go on with offset %d]", text, info.Size(), end), err
	}
	return string(text), err
}

// page reads beyond both ends of a part of a file, so that it can blot out a secret that lies across one.
func (b *Box) page(f *os.File, offset, size int64) ([]byte, error) {
	const longestSecret = 64 << 10
	before := min(offset, longestSecret)
	text, err := io.ReadAll(io.NewSectionReader(f, offset-before, before+size+longestSecret))
	for _, secret := range b.secrets() {
		text = bytes.ReplaceAll(text, []byte(secret), bytes.Repeat([]byte("*"), len(secret)))
	}
	return text[min(int(before), len(text)):min(int(before+size), len(text))], err
}

func (b *Box) listFiles(_ context.Context, _ Call, in listArguments) (formula.Value, error) {
	f, err := b.open(in.Path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	entries, err := f.ReadDir(maxEntries + 1)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	list := []string{}
	for _, entry := range entries[:min(len(entries), maxEntries)] {
		if list = append(list, entry.Name()); entry.IsDir() {
			list[len(list)-1] += "/"
		}
	}
	if slices.Sort(list); len(entries) > maxEntries {
		list = append(list, "[and more]")
	}
	return list, err
}

func (b *Box) plan(ctx context.Context, c Call, in planArguments) (formula.Value, error) {
	plan := client.NewPlan{Root: in.Root, Steps: []client.PlanStep{}, Quiet: true}
	for _, s := range in.Steps {
		plan.Steps = append(plan.Steps, client.PlanStep{Op: s.Op, Path: s.Path, To: s.To, Content: s.Content})
	}
	return b.govern(ctx, c, func(ctx context.Context) (client.Approval, error) { return b.rig.ProposePlan(ctx, plan) })
}

// applyPlan needs no effect, since Rig itself applies a plan once.
func (b *Box) applyPlan(ctx context.Context, p client.Approval) (_ formula.Value, err error) {
	if p.State == "approved" {
		p, err = ofRig(b.rig.ApplyPlan(ctx, p.ID))
	}
	switch {
	case err != nil:
		return nil, err
	case p.Plan.State == "waiting", p.Plan.State == "applying":
		return nil, transcript.AwaitTime(time.Now().Add(time.Minute), "the file plan "+p.ID+" is being applied")
	case p.Plan.State != "applied":
		return nil, fmt.Errorf("the plan is %s: %s", p.Plan.State, p.Plan.Reason)
	}
	return created{p.ID}, nil
}
