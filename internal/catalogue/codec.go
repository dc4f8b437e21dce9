package catalogue

import (
	"bytes"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
)

// maxDocument bounds a report or an SBOM, as it is stored and as it is read back.
const maxDocument = 256 << 20

var compressors = sync.Pool{New: func() any {
	w, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // at a valid level
	return w
}}

// pack compresses data. Nothing stays nothing, which is NULL in the database.
func pack(data []byte) []byte {
	if len(data) == 0 {
		return nil
	}
	var out bytes.Buffer
	w := compressors.Get().(*gzip.Writer)
	defer compressors.Put(w)
	w.Reset(&out)
	_, _ = w.Write(data) // a buffer takes all
	_ = w.Close()
	return out.Bytes()
}

func unpack(packed []byte) ([]byte, error) {
	if len(packed) == 0 {
		return nil, nil
	}
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, fmt.Errorf("a stored document is damaged: %w", err)
	}
	data, err := io.ReadAll(io.LimitReader(r, maxDocument+1))
	if len(data) > maxDocument {
		return nil, fmt.Errorf("a stored document is over the limit of %d bytes", maxDocument)
	}
	return data, err
}
