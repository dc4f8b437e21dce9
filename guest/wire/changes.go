package wire

import (
	"context"
	"errors"
)

// MaxChanges is how many changes are listed by name.
const MaxChanges = 100

// Changes are what differs from the time of [Client.Track].
type Changes struct {
	// Listed are the first [MaxChanges], in order of path.
	Listed []FileChange `json:"listed,omitempty"`
	Total  int          `json:"total,omitempty"`
}

// A FileChange is a file, link or folder whose content, mode or existence has
// changed. A folder that is new or gone is one change, whatever it holds.
type FileChange struct {
	Change Change `json:"change"` // Create, Modify or Remove
	Path   string `json:"path"`   // text from a cell
}

// Track remembers what lies at and below the given paths, in place of those of
// an earlier call. Call it before the program starts.
func (c *Client) Track(ctx context.Context, paths []string) error {
	_, err := c.call(ctx, Request{Op: OpTrack, Paths: paths})
	return err
}

// Changes compares the tracked paths with what they were. Call it after the
// program has ended, traced or not. Links are never followed.
func (c *Client) Changes(ctx context.Context) (Changes, error) {
	r, err := c.call(ctx, Request{Op: OpChanges})
	if err != nil {
		return Changes{}, err
	}
	if r.Changes == nil || len(r.Changes.Listed) != min(r.Changes.Total, MaxChanges) {
		return Changes{}, errors.New("the cell gave no valid list of changes")
	}
	return *r.Changes, nil
}
