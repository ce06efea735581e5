package gateway

import (
	"bytes"
	"context"
	"io"
	"math/bits"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// buffer holds a request's body. The upstream request borrows its long texts,
// and a transport may go on reading after it has returned a response, so the
// buffer is reused only when its last user has released it.
// BenchmarkBuffers, in cmd/gatewaybench, measures what this file saves.
type buffer struct {
	bytes.Buffer
	users atomic.Int32
}

// buffers has a pool for each power of two, so that small requests do not keep large buffers alive.
var buffers [bits.UintSize + 1]sync.Pool

// newBuffer returns an empty buffer with one user. A negative size is unknown.
func newBuffer(size int) *buffer {
	size = max(size, 0) + bytes.MinRead
	b, ok := buffers[bits.Len(uint(size))].Get().(*buffer)
	if !ok {
		b = new(buffer)
	}
	b.Reset()
	b.Grow(size)
	b.users.Store(1)
	return b
}

func (b *buffer) release() {
	if b.users.Add(-1) == 0 {
		buffers[bits.Len(uint(b.Len()+bytes.MinRead))].Put(b)
	}
}

// payload is the body of an upstream request.
type payload struct {
	pieces [][]byte
	source *buffer // what they point into
}

func (p *payload) attach(req *http.Request) {
	req.Method, req.Body = http.MethodPost, p.open()
	req.GetBody = func() (io.ReadCloser, error) { return p.open(), nil } // for a connection that had gone stale
	req.Header.Set("Content-Type", "application/json")
	for _, piece := range p.pieces {
		req.ContentLength += int64(len(piece))
	}
}

func (p *payload) open() io.ReadCloser {
	p.source.users.Add(1)
	return &payloadReader{rest: p.pieces, source: p.source}
}

// payloadReader may be closed while it is being read.
type payloadReader struct {
	mu     sync.Mutex // guards the rest
	piece  []byte
	rest   [][]byte
	source *buffer // nil once closed
}

func (r *payloadReader) Read(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.source == nil {
		return 0, http.ErrBodyReadAfterClose
	}
	n := 0
	for n < len(p) {
		if len(r.piece) == 0 {
			if len(r.rest) == 0 {
				return n, io.EOF
			}
			r.piece, r.rest = r.rest[0], r.rest[1:]
		}
		copied := copy(p[n:], r.piece)
		r.piece, n = r.piece[copied:], n+copied
	}
	return n, nil
}

func (r *payloadReader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.source != nil {
		r.source.release()
		r.piece, r.rest, r.source = nil, nil, nil
	}
	return nil
}

// bulkConn sends a body in large writes from a shared buffer. Left alone, the
// transport allocates a buffer for each request and writes 32 KiB at a time.
type bulkConn struct{ net.Conn }

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: 30 * time.Second}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return bulkConn{conn}, nil
}

var writeBuffers = sync.Pool{New: func() any { return new([128 << 10]byte) }}

func (c bulkConn) ReadFrom(body io.Reader) (int64, error) {
	buffer := writeBuffers.Get().(*[128 << 10]byte)
	defer writeBuffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{c.Conn}, body, buffer[:])
}
