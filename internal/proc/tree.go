package proc

import (
	"bytes"
	"os"
	"strconv"
	"sync"
	"time"
)

// Tree is a reading of all the processes below one.
type Tree struct {
	Processes []Process     // the living ones, parents before their children
	CPU       time.Duration // used so far, by the living and by those that have ended
	RSS       int64
}

// listsChildren reports whether the kernel was built with /proc/PID/task/TID/children.
var listsChildren = sync.OnceValue(func() bool {
	_, err := os.Stat("/proc/thread-self/children")
	return err == nil
})

// Below reads the descendants of a keeper. Only the keeper's main thread is
// asked, since that thread starts its child and the kernel gives it the orphans.
func Below(keeper ID) (Tree, bool) {
	root, ok := keeper.Read()
	if !ok {
		return Tree{}, false
	}
	root.Threads = 1
	if listsChildren() {
		return walk(root, listedChildren), true
	}
	return walk(root, scannedChildren()), true
}

// Descendants is [Below] for any process, whichever of its threads started them. It reads the whole process table.
func Descendants(of Process) []Process { return walk(of, scannedChildren()).Processes }

func walk(root Process, children func(Process) []Process) Tree {
	tree := Tree{CPU: root.ChildCPU}
	seen := map[int]bool{} // a process that is adopted during the walk can be met twice
	for queue := children(root); len(queue) > 0; queue = queue[1:] {
		p := queue[0]
		if seen[p.PID] {
			continue
		}
		seen[p.PID] = true
		if tree.CPU += p.CPU + p.ChildCPU; !p.Dead() {
			tree.Processes, tree.RSS = append(tree.Processes, p), tree.RSS+p.RSS
			queue = append(queue, children(p)...)
		}
	}
	return tree
}

func listedChildren(parent Process) (children []Process) {
	threads := []int{parent.PID}
	if parent.Threads > 1 {
		threads = numbered(path(parent.PID, "task"))
	}
	var buffer [256]byte
	for _, thread := range threads {
		for word := range bytes.FieldsSeq(readFile(path(parent.PID, "task/"+strconv.Itoa(thread)+"/children"), buffer[:0])) {
			pid, _ := strconv.Atoi(string(word)) // zero is no process
			// The pid may have been reused since it was listed.
			if p, ok := Read(pid); ok && p.Parent == parent.PID {
				children = append(children, p)
			}
		}
	}
	return children
}

func scannedChildren() func(Process) []Process {
	byParent := map[int][]Process{}
	for _, p := range All() {
		byParent[p.Parent] = append(byParent[p.Parent], p)
	}
	return func(p Process) []Process { return byParent[p.PID] }
}

// All reads every process that is visible.
func All() (all []Process) {
	for _, pid := range numbered("/proc") {
		if p, ok := Read(pid); ok {
			all = append(all, p)
		}
	}
	return all
}

func numbered(dir string) (numbers []int) {
	f, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer f.Close()
	names, _ := f.Readdirnames(-1) // a process that ends meanwhile leaves a short list
	for _, name := range names {
		if n, err := strconv.Atoi(name); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers
}
