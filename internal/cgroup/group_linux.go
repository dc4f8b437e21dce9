package cgroup

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A Group is one cgroup in each hierarchy that has a controller for its limits.
type Group struct {
	nodes    []node
	enforced Limits
}

// A node is a cgroup in one hierarchy, with the controllers that we use there.
type node struct {
	dir         string
	v2          bool
	controllers []controller
}

// New makes a group. It first passes each folder to record, unless that is nil.
// A limit that the host or our rights do not allow is left out and is no error.
func New(record func(path string) error, limits Limits) (*Group, error) {
	if err := limits.check(); err != nil {
		return nil, err
	}
	_ = EnterScope() // without one, the group enforces less and says so
	own, err := ownCgroups()
	if err != nil {
		return nil, fmt.Errorf("find our own cgroup: %w", err)
	}
	g := &Group{}
	name := "proofcell-" + rand.Text()[:16]
	for _, h := range own {
		parent := h.parent(limits.controllers())
		if len(parent.controllers) == 0 {
			continue
		}
		parent.dir = filepath.Join(parent.dir, name)
		if err := g.add(parent, record, limits); err != nil {
			return nil, errors.Join(fmt.Errorf("make a cgroup: %w", err), g.Close())
		}
	}
	return g, nil
}

func (g *Group) add(n node, record func(string) error, limits Limits) error {
	if record != nil {
		if err := record(n.dir); err != nil {
			return err
		}
	}
	if err := os.Mkdir(n.dir, 0o755); denied(err) {
		return nil
	} else if err != nil {
		return err
	}
	g.nodes = append(g.nodes, n)
	for _, c := range n.controllers {
		if err := n.limit(c, limits, &g.enforced); err != nil && !denied(err) && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// Enforced returns the limits that are in force. Memory is zero if the group
// could get around its limit by swapping.
func (g *Group) Enforced() Limits { return g.enforced }

// JoinFiles returns files, perhaps none, to each of which a process writes "0"
// to join the group. With thread, only the writing thread joins on v1, which is
// much quicker. On v2 its whole process joins. The caller closes the files.
func (g *Group) JoinFiles(thread bool) ([]*os.File, error) {
	var files []*os.File
	for _, n := range g.nodes {
		name := "cgroup.procs"
		if thread && !n.v2 {
			name = "tasks"
		}
		f, err := os.OpenFile(filepath.Join(n.dir, name), os.O_WRONLY, 0)
		if err != nil {
			for _, f := range files {
				_ = f.Close()
			}
			return nil, fmt.Errorf("join a cgroup: %w", err)
		}
		files = append(files, f)
	}
	return files, nil
}

// OOMKills returns how many of the group's processes were killed for lack of
// memory. It is zero without a memory limit, and after Close.
func (g *Group) OOMKills() int {
	return g.count(memory, "memory.oom_control", "memory.events", "oom_kill")
}

// TaskRefusals returns how many new processes and threads the task limit
// refused. It is zero without that limit, and after Close.
func (g *Group) TaskRefusals() int {
	return g.count(pids, "pids.events", "pids.events", "max")
}

func (g *Group) count(c controller, fileV1, fileV2, key string) int {
	for _, n := range g.nodes {
		if !slices.Contains(n.controllers, c) {
			continue
		}
		file := fileV1
		if n.v2 {
			file = fileV2
		}
		words, _ := read(n.dir, file)
		if i := slices.Index(words, key); i >= 0 && i+1 < len(words) {
			count, _ := strconv.Atoi(words[i+1])
			return count
		}
	}
	return 0
}

// Close kills the group's processes and removes it. It may be called more than once.
func (g *Group) Close() error {
	var errs []error
	for _, n := range g.nodes {
		errs = append(errs, Remove(n.dir))
	}
	return errors.Join(errs...)
}

func denied(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, unix.EROFS)
}

// read returns the words of a control file.
func read(dir, file string) ([]string, error) {
	content, err := os.ReadFile(filepath.Join(dir, file))
	return strings.Fields(string(content)), err
}

// write sets a control file. It does not ask to create it, so that an absent
// file is told from a forbidden one.
func write(dir, file, value string) error {
	f, err := os.OpenFile(filepath.Join(dir, file), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteString(value)
	return errors.Join(err, f.Close())
}
