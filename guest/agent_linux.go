package guest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"syscall"

	"proofcell/guest/internal/decoynet"
	"proofcell/guest/internal/feed"
	"proofcell/guest/wire"
	"proofcell/internal/archive"
)

// An agent answers the host's requests, each on a goroutine of its own.
type agent struct {
	machine wire.Machine
	session *wire.Session
	feed    *feed.Feed
	network *decoynet.Network
	cell    atomic.Pointer[cell] // nil before setup
	shift   *shift               // replaced with the session, while nothing uses either

	mu      sync.Mutex
	program *program // the last one started
}

func newAgent(machine wire.Machine, session *wire.Session) *agent {
	a := &agent{machine: machine, session: session, shift: newShift(), feed: feed.New()}
	a.network = decoynet.New(a.feed, func() (*wire.Stream, error) { return a.session.Open() }) // a clone has another session
	return a
}

func (a *agent) run() {
	for {
		stream, err := a.session.Accept()
		if err == nil {
			go a.handle(stream)
		} else if !errors.Is(err, wire.ErrParked) || a.unpark() != nil {
			return
		}
	}
}

// An outcome is an operation's response, and what it does with the stream afterwards.
type outcome struct {
	wire.Response
	then func(*wire.Stream)
}

func (a *agent) handle(stream *wire.Stream) {
	defer func() { _ = stream.Close() }()
	req, err := wire.Read[wire.Request](stream, wire.MaxRequest)
	var out outcome
	if err == nil {
		out, err = a.perform(req)
	}
	if err != nil {
		out = outcome{Response: wire.Response{Error: err.Error()}}
	}
	_ = wire.Write(stream, out.Response) // a failure fails what follows too, which then cleans up
	if out.then != nil {
		out.then(stream)
	}
}

func (a *agent) perform(req wire.Request) (outcome, error) {
	if req.Op == wire.OpPark {
		return a.park(), nil
	}
	c := a.cell.Load()
	if c == nil {
		if req.Op != wire.OpSetup || req.Setup == nil {
			return outcome{}, errors.New("the cell is not set up")
		}
		return a.setup(*req.Setup, req.Wake)
	}
	switch {
	case req.Op == wire.OpEvents:
		return outcome{then: func(s *wire.Stream) { a.report(c, s) }}, nil
	case req.Op == wire.OpPlant && req.World != nil:
		return outcome{}, a.plant(c, *req.World)
	case req.Op == wire.OpAnswer:
		a.network.Answer(req.Answers)
		return outcome{}, nil
	case req.Op == wire.OpStart && req.Command != nil:
		return a.start(c, *req.Command)
	case req.Op == wire.OpStderr:
		return a.stderr()
	case req.Op == wire.OpWait:
		return a.wait()
	case req.Op == wire.OpSignal:
		return outcome{}, a.signal(syscall.Signal(req.Signal))
	case req.Op == wire.OpRest:
		c.rest(req.Settle)
		return outcome{}, nil
	case req.Op == wire.OpLinger:
		return outcome{}, a.withProgram(func(p *program) { p.signals.Linger() })
	case req.Op == wire.OpKill:
		return outcome{}, a.withProgram(c.kill)
	case req.Op == wire.OpLookout && req.Lookout != nil:
		c.fs.WatchFolders(req.Lookout.Folders)
		return outcome{}, a.network.ListenEverywhere(a.machine, req.Lookout.Ports)
	case req.Op == wire.OpOpenFolder && req.Folder != nil:
		return a.openFolder(c, *req.Folder)
	case req.Op == wire.OpPlaceFolder && req.Folder != nil:
		return outcome{}, c.fs.Share(*req.Folder)
	case req.Op == wire.OpTrack:
		return outcome{}, c.fs.Track(req.Paths)
	case req.Op == wire.OpChanges:
		changes, err := c.fs.Changes()
		return outcome{Response: wire.Response{Changes: &changes}}, err
	case req.Op == wire.OpAttach:
		return a.attach()
	case req.Op == wire.OpUnpack:
		return outcome{then: func(s *wire.Stream) { unpack(c, req.Dir, s) }}, nil
	case req.Op == wire.OpPack:
		return pack(c, req.Dir)
	case req.Op == wire.OpListen:
		return outcome{}, a.listen(req.Addr)
	case req.Op == wire.OpDial:
		return dial(req.Addr)
	case req.Op == wire.OpListeners:
		addrs, err := listeners()
		return outcome{Response: wire.Response{Listeners: addrs}}, err
	case req.Op == wire.OpCPUTime:
		used, err := cpuTime()
		return outcome{Response: wire.Response{CPUTime: used}}, err
	case req.Op == wire.OpClock && req.Clock != nil:
		moved, err := c.lens.MoveClock(*req.Clock)
		return outcome{Response: wire.Response{Moved: &moved}}, err
	case req.Op == wire.OpInspect && req.Inspection != nil:
		c.lens.Inspect(*req.Inspection)
		return outcome{}, nil
	case req.Op == wire.OpRefusals:
		a.network.FlushRefusals()
		return outcome{}, nil
	case req.Op == wire.OpQuiesce:
		a.network.Quiesce()
		return outcome{}, nil
	case req.Op == wire.OpResume:
		network, err := a.wake(req.Wake)
		return outcome{Response: wire.Response{Network: network}}, err
	}
	return outcome{}, fmt.Errorf("the request %q has no meaning here", req.Op)
}

func (a *agent) plant(c *cell, world wire.World) error {
	if world.Tunnel != nil && world.Tunnel.Undecoyed {
		a.network.WatchRefusals(a.machine)
	}
	return errors.Join(
		a.network.Learn(world),
		c.fs.Rename(world.Hostname),
		c.fs.Plant(world.Files),
		c.services.Open(world.Services, world.RowMark),
	)
}

// report sends the events, and answers each of the host's syncs with one.
func (a *agent) report(c *cell, stream *wire.Stream) {
	go func() {
		for {
			req, err := wire.Read[wire.Request](stream, wire.MaxRequest)
			if err != nil {
				return
			}
			a.network.NoticeRequests()
			a.feed.Settle(req.Settle)
			a.reportWritten(c)
			if !c.untraced.Load() { // the end of such a program is the end of the engines too
				c.services.Compare()
			}
			c.fs.Flush()
			a.feed.Send(wire.Event{Kind: wire.Synced, Serial: req.Serial, Data: c.lens.Take()})
		}
	}()
	shift := a.shift
	shift.senders.Add(1)
	defer shift.senders.Done()
	a.feed.SendTo(stream, shift.over)
}

func unpack(c *cell, dir string, stream *wire.Stream) {
	var response wire.Response
	if err := c.fs.Unpack(dir, stream); err != nil {
		response.Error = err.Error()
	} else {
		_, _ = io.Copy(io.Discard, stream) // padding after the archive's end
	}
	_ = wire.Write(stream, response)
}

func pack(c *cell, dir string) (outcome, error) {
	path, err := c.fs.Outside(dir)
	return outcome{then: func(s *wire.Stream) {
		if buffer := bufio.NewWriterSize(s, 64<<10); archive.Tar(buffer, path) == nil && buffer.Flush() == nil {
			_ = s.CloseWrite() // without it the host reads an error, not a short archive
		}
	}}, err
}
