package mcp

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

const (
	maxLine = 8 << 20
	// endless is the length at which a line counts as dropped without having ended.
	endless = 4 * maxLine
	// tailLen is how much is kept of an over-long line's end, to find its id.
	tailLen = 256
	// maxFalseStarts bounds the rescans of one line, which keeps them linear.
	maxFalseStarts = 16
	// framing is what may surround messages without being stray output: white
	// space, a batch's punctuation and a byte order mark.
	framing = space + "[,]\ufeff"
)

// read handles the server's output until it ends or the client is closed.
func (c *Client) read() {
	r := bufio.NewReaderSize(c.stdout, 64<<10)
	var line, tail []byte // tail is set once the line is over-long
	length := 0
	for {
		chunk, err := r.ReadSlice('\n')
		select {
		case <-c.ended:
			return
		default:
		}
		if tail == nil && len(line)+len(chunk) <= maxLine {
			line = append(line, chunk...)
		} else {
			if tail == nil {
				tail = bytes.Clone(lastBytes(line))
			}
			tail = lastBytes(append(tail, lastBytes(chunk)...))
		}
		if length += len(chunk); length >= endless && length-len(chunk) < endless {
			c.aside.drop()
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if tail != nil {
			c.handleOverlong(line, tail)
		} else {
			c.handleLine(bytes.TrimRight(line, "\r\n"))
		}
		line, tail, length = line[:0], nil, 0
		if cap(line) > 1<<20 {
			line = nil
		}
		switch {
		case errors.Is(err, io.EOF):
			c.end(ErrEnded)
			return
		case err != nil:
			c.end(fmt.Errorf("%w: %w", ErrEnded, err))
			return
		}
	}
}

func lastBytes(b []byte) []byte { return b[max(0, len(b)-tailLen):] }

// nextObject returns the index of the first thing in b that opens like a JSON
// object with members, or -1.
func nextObject(b []byte) int {
	for i, c := range b {
		if c == '{' && startsWith(bytes.TrimLeft(b[i+1:], space), '"') {
			return i
		}
	}
	return -1
}

// handleLine dispatches every message in a line, whether it stands alone, in a
// batch or amid log text, and keeps the rest as stray output.
func (c *Client) handleLine(line []byte) {
	kept := 0 // line[:kept] is dealt with
	for at, falseStarts := 0, 0; falseStarts < maxFalseStarts; {
		i := nextObject(line[at:])
		if i < 0 {
			break
		}
		start := at + i
		at = start + valueLen(line[start:])
		m := parseMessage(line[start:at])
		switch {
		case c.dispatch(m):
			c.keepStray(line[kept:start])
			kept = at
		case !m.valid:
			at = start + 1
			falseStarts++
		}
	}
	c.keepStray(line[kept:])
}

func (c *Client) keepStray(b []byte) {
	if len(bytes.TrimLeft(b, framing)) > 0 {
		c.aside.addStray(b)
	}
}

// handleOverlong fails the call that a line too long to keep was the reply to.
func (c *Client) handleOverlong(head, tail []byte) {
	if start := nextObject(head); start >= 0 {
		if m := parseMessage(head[start:]); m.isResponse() {
			id := integer(m.id)
			if id == 0 {
				id = trailingID(tail)
			}
			if id == 0 {
				id = c.soleCall()
			}
			if c.deliver(id, response{err: ErrTooLong}) {
				return
			}
		}
	}
	c.aside.addStray(head) // which cuts it, and counts that
}

// trailingID finds the id of a message that has it after its result.
func trailingID(tail []byte) int64 {
	i := bytes.LastIndex(tail, []byte(`"id"`))
	if i < 0 || bytes.Count(tail[i:], []byte("}")) != 1 {
		return 0
	}
	return integer(get(append([]byte("{"), tail[i:]...), "id"))
}
