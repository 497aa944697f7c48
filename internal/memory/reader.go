package memory

import (
	"context"
	"io"
)

// Reader reserves memory for data of unknown length as it arrives, so a slow sender holds only what it has sent.
type Reader struct {
	ctx    context.Context
	source io.Reader
	factor int
}

// NewReader returns a Reader that reserves factor bytes through ctx for each byte that it reads from source.
func NewReader(ctx context.Context, source io.Reader, factor int) Reader {
	return Reader{ctx, source, factor}
}

func (r Reader) Read(buffer []byte) (int, error) {
	byteCount, err := r.source.Read(buffer)
	if reserveErr := Reserve(r.ctx, r.factor*byteCount); reserveErr != nil {
		return byteCount, reserveErr
	}
	return byteCount, err
}
