package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"proofcell/guest/wire"
	"proofcell/internal/cni"
	"proofcell/internal/egress"
	"proofcell/internal/fault"
	"proofcell/internal/journal"
	"proofcell/internal/roots"
	"proofcell/internal/secret"
	"proofcell/probe"
	"proofcell/sandbox"
)

const (
	hostNetwork = "host"
	cniPrefix   = "cni:"
)

// An exit is a job's way out of its cells.
type exit struct {
	network    egress.Network // nil for the host's own
	attachment *journal.Run
	tunnel     *sandbox.Tunnel // nil if the server gets none
	watched    bool
	roots      []byte // the authorities that the user has added

	mu      sync.Mutex
	notices []string // for the report
}

// checkNetwork reads the allowed hosts, and the config of the network that leads to them.
func (r *Request) checkNetwork() (err error) {
	r.hosts = nil
	for _, text := range r.AllowHosts {
		host, err := egress.ParseHost(text)
		if err != nil {
			return fault.Input("--allow-host: %w", err)
		}
		r.hosts = append(r.hosts, host)
	}
	if r.Live {
		if len(r.hosts) == 0 {
			return fault.Input("--live needs a host to reach: add --allow-host NAME[:PORT]")
		}
		for _, e := range egress.Endpoints(r.hosts) {
			if probe.NamesMetadata(e.Name, e.Port) {
				return fault.Input("%s cannot be live, since the audit's own inputs name it", e)
			}
		}
		// Calls from several cells would change each other's data, and so each other's proofs.
		r.Cells = 1
	}
	switch name, ok := strings.CutPrefix(r.Network, cniPrefix); {
	case ok && name != "":
		r.cni, err = cni.Load(name)
	case r.Network != "" && r.Network != hostNetwork:
		err = fault.Input("%q is not a network: write --network cni:NAME, or --network host", r.Network)
	}
	return err
}

// attach prepares an audit's way out: for its build, and if it is live, for its
// server. Call it once dead runs have been swept, and detach whatever comes of it.
func (j *job) attach(ctx context.Context) error {
	if err := j.join(ctx); err != nil || !j.Live {
		return err
	}
	j.exit.watched = true
	err := j.dig(func(notice string) {
		j.exit.mu.Lock()
		defer j.exit.mu.Unlock()
		j.exit.notices = append(j.exit.notices, notice)
	})
	if err != nil {
		return err
	}
	j.report.Sandbox.Live = j.destinations()
	j.warn(fmt.Sprintf("WARNING: this audit is live. Every tool will be called destructively, many times and with hostile input, "+
		"and the server can reach the real %s. Whatever it can change or delete there, it may.", strings.Join(j.destinations(), ", ")))
	return nil
}

// attachRelay is attach for a server that is not probed, which needs no --live.
func (j *job) attachRelay(ctx context.Context) error {
	if err := j.join(ctx); err != nil {
		return err
	}
	if err := j.dig(j.warn); err != nil || len(j.hosts) == 0 {
		return err
	}
	if j.exit.roots != nil { // Node has its authorities built in
		j.Launch = secret.Split(secret.Parts{Settings: []string{"NODE_EXTRA_CA_CERTS=" + roots.Path}}).With(j.Launch)
	}
	j.step("the server may reach %s", strings.Join(j.destinations(), ", "))
	return nil
}

func (j *job) destinations() []string {
	var list []string
	for _, e := range egress.Endpoints(j.hosts) {
		list = append(list, e.String())
	}
	return list
}

func (j *job) warn(text string) {
	if j.Warn != nil {
		j.Warn(text)
	}
}

// join attaches to the CNI network, if there is one and anything may be dialled.
func (j *job) join(ctx context.Context) (err error) {
	if j.cni == nil || len(j.hosts) == 0 {
		return nil
	}
	run, err := journal.Begin(j.Host.Store.Home())
	if err != nil {
		return err
	}
	j.exit.attachment = run
	if err := run.AddAttachment(run.Dir()); err != nil {
		return err
	}
	namespace, err := j.cni.Attach(ctx, run.Dir())
	if err != nil {
		return err
	}
	j.exit.network, j.report.Sandbox.Network = namespace, j.Network
	return nil
}

// dig makes the one tunnel of all the job's cells, so that a name is pinned for them all.
func (j *job) dig(notify func(string)) (err error) {
	if len(j.hosts) > 0 {
		if j.exit.roots, err = roots.Named(); err != nil {
			return err
		}
	}
	j.exit.tunnel, err = sandbox.NewTunnel(egress.New(j.hosts, j.exit.network), notify)
	return err
}

// detach gives back what attach took, and reports the connections that failed.
func (j *job) detach() error {
	j.exit.mu.Lock()
	defer j.exit.mu.Unlock()
	j.report.Warnings = slices.Concat(j.report.Warnings, j.exit.notices)
	if j.exit.attachment == nil {
		return nil
	}
	return j.exit.attachment.Close()
}

// connect gives a new cell the job's tunnel and files. A cell that gets neither is left as it is.
func (j *job) connect(ctx context.Context, cell *sandbox.Cell) error {
	x := &j.exit
	if x.tunnel == nil {
		return nil
	}
	err := cell.Connect(ctx, x.tunnel, x.watched)
	if err == nil && x.roots != nil && !x.watched {
		err = cell.Plant(ctx, wire.World{Files: []wire.File{{Path: roots.Path, Mode: 0o644, Content: slices.Concat([]byte("\n"), x.roots), Append: true}}})
	}
	if err == nil {
		err = j.plantCopies(ctx, cell)
	}
	return err
}

// live tells the probe of the real hosts.
func (j *job) live() probe.Live {
	if j.exit.tunnel == nil {
		return probe.Live{}
	}
	return probe.Live{Addrs: j.exit.tunnel.Addrs(), Roots: slices.Concat(roots.Public(), j.exit.roots)}
}
