package gatewaybench

import (
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"fcb/cmd/fcbtest"
)

// BenchmarkBuffers shows what the gateway's buffer.go saves, against an fcb that is built with a plain one.
// The two take short turns, so that both meet the same load on the machine.
func BenchmarkBuffers(b *testing.B) {
	const turns, turn = 8, 250 * time.Millisecond
	var model provider
	server := httptest.NewServer(&model)
	defer server.Close()
	pooled := load{startProxy(b, server.URL, responses, fcbtest.Binary(b), "proxy"), &model}
	plain := load{startProxy(b, server.URL, responses, buildPlain(b), "proxy"), &model}
	g := generator{rand.New(rand.NewPCG(*seed, 0))}
	short := g.reply(shortChunks, 0)

	for b.Loop() {
		for _, size := range requestSizes {
			r := g.request(size * 1000)
			pooled.warmUp(r, short)
			plain.warmUp(r, short)
			var with, without float64
			for range turns {
				with += pooled.microseconds(r, short, 1, turn)
				without += plain.microseconds(r, short, 1, turn)
			}
			b.ReportMetric(without/with, fmt.Sprintf("plain/pooled-%dKB", size))
		}
		b.ReportMetric(plain.peakMegabytes()/pooled.peakMegabytes(), "plain/pooled-memory")
	}
}

func buildPlain(b *testing.B) string {
	dir := b.TempDir()
	overlay, program := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "fcb")
	must(b, os.WriteFile(overlay, []byte(`{"Replace": {"../../apicompat/gateway/buffer.go": "testdata/plain_buffer.go"}}`), 0o600))
	build := exec.Command("go", "build", "-overlay", overlay, "-o", program, "fcb/cmd/fcb")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	return program
}
