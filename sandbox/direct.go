package sandbox

import (
	"context"
	"errors"
	"os"
	"path"

	"proofcell/guest/wire"
)

// directPipes lead from the host to a program in a cell that shares the host's
// descriptors. They spare each call two trips through the agent, which under
// gVisor take longer than a quick tool does.
type directPipes struct {
	stdin, stdout *os.File   // our ends
	theirs        []*os.File // to hand to the agent, and then close
	used          bool
	// partial says that a large write may end early, as it does on gVisor's side of
	// a host's pipe. A program that expects a blocking pipe would lose the rest.
	partial bool
}

// openDirect makes the pipes, for a cell whose program runs as the host's user owner.
func (b *boot) openDirect(owner int) error {
	stdin, toProgram, err := os.Pipe()
	if err != nil {
		return err
	}
	fromProgram, stdout, err := os.Pipe()
	if err != nil {
		return errors.Join(err, stdin.Close(), toProgram.Close())
	}
	b.direct = &directPipes{stdin: toProgram, stdout: fromProgram, theirs: []*os.File{stdin, stdout}}
	b.undo = append(b.undo, func() error {
		_, _, _, _ = stdin.Close(), toProgram.Close(), fromProgram.Close(), stdout.Close() // most are closed already
		return nil
	})
	// Only its owner can open a pipe again, as /dev/stdout does.
	return errors.Join(stdin.Chown(owner, -1), stdout.Chown(owner, -1))
}

// Start starts a program. One in each cell may ask for Direct, and gets it where
// the back end allows. Its output then ends alike whether it or the cell has ended.
func (c *Cell) Start(ctx context.Context, command wire.Command) (wire.Stdio, error) {
	b := c.boot
	command.Direct = command.Direct && b.direct != nil && b.direct.canServe(command)
	stdio, err := c.Client.Start(ctx, command)
	if command.Direct {
		stdio = b.direct.join(stdio)
	}
	return stdio, err
}

// canServe reports whether the pipes are free, and safe for a command. Node writes the rest of a partial write.
func (d *directPipes) canServe(command wire.Command) bool {
	return !d.used && (!d.partial || len(command.Argv) > 0 && path.Base(command.Argv[0]) == "node")
}

// join puts the pipes in place of the streams through the agent.
func (d *directPipes) join(relayed wire.Stdio) wire.Stdio {
	d.used = true
	return wire.Stdio{Stdin: d.stdin, Stdout: d.stdout, Stderr: relayed.Stderr}
}
