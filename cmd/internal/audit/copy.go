package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/docker/go-units"

	"proofcell/guest/wire"
	"proofcell/internal/fault"
	"proofcell/rootfs"
	"proofcell/sandbox"
)

const (
	page = 4 << 10
	// copyChunk bounds one request to the agent, which holds it several times over.
	copyChunk = 1 << 20
)

var (
	writablePlaces = []string{wire.WorkspaceDir, wire.HomeDir, wire.TempDir, rootfs.AppDir}
	kernelPlaces   = []string{"/proc", "/sys", "/dev"}
	// A file that is copied to one of these goes into it.
	knownFolders = slices.Concat(writablePlaces, strings.Fields("/bin /etc /home /lib /opt /root /run /srv /usr /usr/bin /usr/lib /usr/local /usr/local/bin /usr/share /var"))
)

// A copied is one --copy, checked and listed but not yet read.
type copied struct {
	flag    string
	dir     string // on the host; no entry is read from outside it
	entries []copiedEntry
	skipped []string
}

type copiedEntry struct {
	name string // within dir
	to   string // in the cell
	mode fs.FileMode
	size int64
}

// checkCopies lists what is to be copied, and makes room for it.
func (r *Request) checkCopies() error {
	limits := r.limits()
	room := limits.Memory / 2
	r.copies = nil
	for _, flag := range r.Copies {
		c, err := listCopy(flag, &room)
		if errors.Is(err, errNoRoom) {
			err = fmt.Errorf("the copies are kept in memory, and take more than half of its limit of %s; raise --memory, or copy less", units.BytesSize(float64(limits.Memory)))
		}
		if err != nil {
			return fault.Input("--copy %s: %w", flag, err)
		}
		r.copies = append(r.copies, c)
	}
	if used := limits.Memory/2 - room; used > 0 {
		r.Limits.Scratch = limits.Scratch + used
	}
	return nil
}

var errNoRoom = errors.New("no room")

func listCopy(flag string, room *int64) (copied, error) {
	c := copied{flag: flag}
	at := strings.LastIndex(flag, ":")
	if at < 1 || at == len(flag)-1 {
		return c, errors.New("write SRC:DEST, such as ./data:" + wire.WorkspaceDir + "/data")
	}
	source, info, err := copySource(flag[:at])
	if err != nil {
		return c, err
	}
	to, err := copyPlace(flag[at+1:], info)
	if err != nil {
		return c, err
	}
	add := func(name, to string, info fs.FileInfo) error {
		e := copiedEntry{name: name, to: to, mode: info.Mode().Type() | info.Mode().Perm()}
		switch e.mode.Type() {
		case 0:
			e.size = info.Size()
		case fs.ModeDir, fs.ModeSymlink:
		default:
			c.skipped = append(c.skipped, name)
			return nil
		}
		if *room -= max(page, (e.size+page-1)/page*page); *room < 0 {
			return errNoRoom
		}
		c.entries = append(c.entries, e)
		return nil
	}
	if !info.IsDir() {
		c.dir = filepath.Dir(source)
		err = add(info.Name(), to, info)
		return c, err
	}
	c.dir = source
	err = filepath.WalkDir(source, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name, err := filepath.Rel(source, file)
		info, infoErr := entry.Info()
		if err = cmp.Or(err, infoErr); err != nil {
			return err
		}
		return add(name, path.Join(to, filepath.ToSlash(name)), info)
	})
	return c, err
}

// copySource expands ~ itself, since an MCP client starts proofcell without a shell.
func copySource(source string) (string, fs.FileInfo, error) {
	if rest, ok := strings.CutPrefix(source+"/", "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", nil, err
		}
		source = filepath.Join(home, rest)
	}
	source = filepath.Clean(source)
	info, err := os.Lstat(source)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("%s does not exist", source)
	case err != nil:
	case info.Mode().Type() == fs.ModeSymlink:
		target, _ := os.Readlink(source) // only for the message
		err = fmt.Errorf("%s is a link to %s, and links are never followed: name the file or folder itself", source, target)
	case !info.IsDir() && !info.Mode().IsRegular():
		err = fmt.Errorf("%s is neither a file nor a folder", source)
	}
	return source, info, err
}

// copyPlace returns the path in the cell that a file or folder will have.
func copyPlace(given string, source fs.FileInfo) (string, error) {
	to := given
	if rest, ok := strings.CutPrefix(given+"/", "~/"); ok {
		to = wire.HomeDir + "/" + rest
	}
	if to = path.Clean(to); !source.IsDir() && (strings.HasSuffix(given, "/") || slices.Contains(knownFolders, to)) {
		to = path.Join(to, source.Name())
	}
	switch {
	case !path.IsAbs(to):
		return "", fmt.Errorf("the place in the cell must be an absolute path, such as %s", path.Join(wire.WorkspaceDir, path.Base(to)))
	case to == "/" || within(to, kernelPlaces):
		return "", fmt.Errorf("%s is the cell's own: choose a place such as %s", to, wire.WorkspaceDir)
	}
	return to, nil
}

func within(name string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return strings.HasPrefix(name+"/", dir+"/") })
}

func (j *job) plantCopies(ctx context.Context, cell *sandbox.Cell) error {
	for _, c := range j.copies {
		if len(c.skipped) > 0 {
			j.warn(fmt.Sprintf("--copy %s leaves out %d sockets, pipes or devices, such as %s", c.flag, len(c.skipped), c.skipped[0]))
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
	return nil
}

// copiedPlaces returns where the copies are in the cell, and where SQLite keeps its changes to one that is a file.
func (r *Request) copiedPlaces() []string {
	var places []string
	for _, c := range r.copies {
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
	c.files, c.size = append(c.files, file), c.size+len(file.Path)+len(file.Content)+64
	if c.size < copyChunk {
		return nil
	}
	return c.flush()
}

func (c *copier) flush() error {
	files := c.files
	if c.files, c.size = nil, 0; len(files) == 0 {
		return nil
	}
	return c.send(files)
}
