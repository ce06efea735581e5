package gateway

import (
	"bytes"
	"io"
	"math/bits"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
)

// buffer holds a request's body. The upstream request borrows its long texts,
// and a transport may go on reading after it has returned a response, so the
// buffer is reused only when its last user has released it.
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
	return &payloadReader{rest: slices.Clone(p.pieces), source: p.source}
}

// payloadReader may be closed while it is being read.
type payloadReader struct {
	mu     sync.Mutex // guards the rest
	rest   net.Buffers
	source *buffer // nil once closed
}

func (r *payloadReader) Read(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.source == nil {
		return 0, http.ErrBodyReadAfterClose
	}
	return r.rest.Read(p)
}

func (r *payloadReader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.source != nil {
		r.source.release()
		r.rest, r.source = nil, nil
	}
	return nil
}
