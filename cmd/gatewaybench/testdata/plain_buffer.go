package gateway

// This is apicompat/gateway/buffer.go as one would first write it, for BenchmarkBuffers to compare.

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"slices"
	"time"
)

type buffer struct{ bytes.Buffer }

func newBuffer(size int) *buffer {
	b := new(buffer)
	b.Grow(max(size, 0) + bytes.MinRead)
	return b
}

func (b *buffer) release() {}

type payload struct {
	pieces [][]byte
	source *buffer
}

func (p *payload) attach(req *http.Request) {
	req.GetBody = func() (io.ReadCloser, error) {
		pieces := net.Buffers(slices.Clone(p.pieces))
		return io.NopCloser(struct{ io.Reader }{&pieces}), nil
	}
	req.Method = http.MethodPost
	req.Body, _ = req.GetBody()
	req.Header.Set("Content-Type", "application/json")
	for _, piece := range p.pieces {
		req.ContentLength += int64(len(piece))
	}
}

var dial = (&net.Dialer{Timeout: 30 * time.Second}).DialContext
