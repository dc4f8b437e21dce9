package launch

import "errors"

// Variable, with any value, makes the binary the launcher.
const Variable = "PROOFCELL_LAUNCHER"

// The launcher's descriptors after the standard ones.
const (
	channelFD = 3 + iota // carries the order in, and any failure back
	firstCgroupFD
)

// An Order tells the launcher what to start, and how.
type Order struct {
	Root, Dir string
	Programs  []string // the paths at which to look for the program, in order
	Argv, Env []string
	Filter    string // the seccomp program

	ID      int // the user and group to become; zero to stay
	Tasks   int // RLIMIT_NPROC, if not zero
	Cgroups int // how many descriptors to write "0" to
	// Landlock, if not zero, says that the descriptor after those is a ruleset.
	Landlock int
}

// A codec visits the fields of an order, to write or to read them.
type codec struct {
	data    []byte
	reading bool
	short   bool
}

func (o *Order) visit(c *codec) {
	for _, text := range []*string{&o.Root, &o.Dir, &o.Filter} {
		c.text(text)
	}
	for _, list := range []*[]string{&o.Programs, &o.Argv, &o.Env} {
		count := len(*list)
		if c.number(&count); c.reading {
			*list = make([]string, min(count, len(c.data)))
		}
		for i := range *list {
			c.text(&(*list)[i])
		}
	}
	for _, n := range []*int{&o.ID, &o.Tasks, &o.Cgroups, &o.Landlock} {
		c.number(n)
	}
}

func (c *codec) take(size int) []byte {
	if size > len(c.data) {
		c.short = true
		return make([]byte, 4)
	}
	taken := c.data[:size]
	c.data = c.data[size:]
	return taken
}

func (c *codec) number(n *int) {
	if !c.reading {
		c.data = append(c.data, byte(*n), byte(*n>>8), byte(*n>>16), byte(*n>>24))
		return
	}
	b := c.take(4)
	*n = int(b[0]) | int(b[1])<<8 | int(b[2])<<16 | int(b[3])<<24
}

func (c *codec) text(s *string) {
	size := len(*s)
	if c.number(&size); c.reading {
		*s = string(c.take(size))
	} else {
		c.data = append(c.data, *s...)
	}
}

// Encode returns what to send the launcher, before an end of file.
func (o Order) Encode() []byte {
	var c codec
	o.visit(&c)
	return c.data
}

func decode(data []byte) (o Order, err error) {
	c := codec{data: data, reading: true}
	if o.visit(&c); c.short || len(c.data) > 0 || len(o.Argv) == 0 || o.Filter == "" {
		return o, errors.New("it is incomplete")
	}
	return o, nil
}
