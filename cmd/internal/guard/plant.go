package guard

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"proofcell/guest/wire"
	"proofcell/internal/fault"
	"proofcell/sandbox"
)

// plantCopies puts the copies into a cell, which then tracks what becomes of them.
func plantCopies(ctx context.Context, cell *sandbox.Cell, copies []copied, warn func(string)) error {
	for _, c := range copies {
		if len(c.skipped) > 0 {
			warn(fmt.Sprintf("--copy %s leaves out %d sockets, pipes or devices, such as %s", c.flag, len(c.skipped), c.skipped[0]))
		}
		err := c.plant(&copier{send: func(files []wire.File) error { return cell.Plant(ctx, wire.World{Files: files}) }})
		if refusal, ok := errors.AsType[*wire.AgentError](err); ok {
			first, _, _ := strings.Cut(refusal.Message, "\n")
			return fault.Input("--copy %s: the cell cannot take it: %.300s", c.flag, first)
		} else if _, ok := errors.AsType[*fs.PathError](err); ok {
			return fault.Input("--copy %s: %w", c.flag, err)
		} else if err != nil {
			return err
		}
	}
	if len(copies) == 0 {
		return nil
	}
	return cell.Track(ctx, copiedPlaces(copies))
}

// copiedPlaces returns where the copies are in the cell, and where SQLite keeps its changes to one that is a file.
func copiedPlaces(copies []copied) []string {
	var places []string
	for _, c := range copies {
		top := c.entries[0]
		places = append(places, top.to)
		if top.mode.IsRegular() {
			places = append(places, top.to+"-wal")
		}
	}
	return places
}

func (c copied) plant(out *copier) error {
	root, err := os.OpenRoot(c.dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for _, e := range c.entries {
		file := wire.File{Path: e.to, Mode: e.mode | 0o400}
		if e.mode.IsDir() {
			file.Mode |= 0o700
		}
		writable := within(e.to, writablePlaces)
		if !writable { // where the server is not the owner
			file.Mode |= file.Mode & 0o500 >> 6
		}
		switch e.mode.Type() {
		case fs.ModeDir:
			if e.name == "." && !writable && len(c.entries) > 1 {
				continue // it comes with its content, and may be one of the image's links, as /bin is
			}
			err = out.add(file)
		case fs.ModeSymlink:
			var target string
			if target, err = root.Readlink(e.name); err == nil {
				file.Content = []byte(target)
				err = out.add(file)
			}
		default:
			err = out.addContent(file, root, e)
		}
		if err != nil {
			return err
		}
	}
	return out.flush()
}

// A copier sends files to a cell in requests of a bounded size.
type copier struct {
	send  func([]wire.File) error
	files []wire.File
	size  int
}

// addContent adds a file in pieces, up to the size that it was listed with.
func (c *copier) addContent(file wire.File, root *os.Root, e copiedEntry) error {
	source, err := root.Open(e.name)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	for left := e.size; left > 0 || !file.Append; file.Append = true {
		file.Content = make([]byte, min(left, copyChunk))
		if _, err := io.ReadFull(source, file.Content); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return &fs.PathError{Op: "read", Path: e.name, Err: errors.New("it has shrunk since proofcell started")}
		} else if err != nil {
			return err
		}
		if err := c.add(file); err != nil {
			return err
		}
		left -= int64(len(file.Content))
	}
	return nil
}

func (c *copier) add(file wire.File) error {
	c.files = append(c.files, file)
	c.size += len(file.Path) + len(file.Content) + 64
	if c.size < copyChunk {
		return nil
	}
	return c.flush()
}

func (c *copier) flush() error {
	files := c.files
	if len(files) == 0 {
		return nil
	}
	*c = copier{send: c.send}
	return c.send(files)
}

// warnOfLostChanges names what the server changed in its copies, which end with the cell.
func warnOfLostChanges(ctx context.Context, cell *sandbox.Cell, warn func(string)) {
	changes, err := cell.Changes(ctx)
	if err != nil {
		warn("the cell has ended, and whatever the server changed in a --copy is lost: your own files are as they were")
		return
	}
	if changes.Total == 0 {
		return
	}
	const maxNamed = 10
	verbs := map[wire.Change]string{wire.Create: "created", wire.Modify: "changed", wire.Remove: "removed"}
	var named []string
	for _, c := range changes.Listed[:min(len(changes.Listed), maxNamed)] {
		named = append(named, fmt.Sprintf("%s %.200s", verbs[c.Change], c.Path))
	}
	if more := changes.Total - len(named); more > 0 {
		named = append(named, fmt.Sprintf("and %d more", more))
	}
	warn("the server's changes to a --copy are lost, and your own files are as they were: " + strings.Join(named, ", "))
}
