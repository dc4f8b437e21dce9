package download

import (
	"errors"
	"fmt"
	"io"
)

// ErrTooLarge is wrapped by the error of a reader from [AtMost].
var ErrTooLarge = errors.New("it is over the limit")

// AtMost returns a reader that fails past limit bytes, where [io.LimitReader] would end in silence.
func AtMost(r io.Reader, limit int64) io.Reader { return &bounded{r, limit, limit} }

type bounded struct {
	r           io.Reader
	limit, left int64
}

func (b *bounded) Read(p []byte) (int, error) {
	n, err := b.r.Read(p)
	if int64(n) > b.left {
		n, err = int(b.left), fmt.Errorf("%w of %d bytes", ErrTooLarge, b.limit)
	}
	b.left -= int64(n)
	return n, err
}
