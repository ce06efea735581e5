package gatewaybench

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"
	"text/tabwriter"
	"time"

	"golang.org/x/sync/errgroup"

	"fcb/cmd/fcbtest"
)

var seed = flag.Uint64("seed", 1, "varies the generated requests and replies")

const shortChunks, longChunks = 8, 2000

var (
	requestSizes = []int{40, 400, 4000} // in KB

	chat      = spelling{`"content"`, `"content":"`, "[DONE]"}
	responses = spelling{`"response.output_text.delta"`, `"delta":"`, `"response.completed"`}
)

// cost is a row of the table in docs/performance.md.
type cost struct {
	name, unit string
	value      float64
}

// load sends traffic through a proxy.
type load struct {
	*proxy
	provider *provider
}

// microseconds has each client repeat a request for a while, and returns the proxy's CPU time for one.
func (l load) microseconds(r request, answer *reply, clients int, duration time.Duration) float64 {
	l.provider.reply.Store(answer)
	var group errgroup.Group
	var done atomic.Int64
	before, start := l.cpuTime(), time.Now()
	for range clients {
		group.Go(func() (err error) {
			for err == nil && time.Since(start) < duration {
				err = l.call(r, answer)
				done.Add(1)
			}
			return err
		})
	}
	must(l.b, group.Wait())
	return float64((l.cpuTime() - before).Microseconds()) / float64(done.Load())
}

// warmUp also checks that nothing of the request is lost on the way.
func (l load) warmUp(r request, answer *reply) {
	l.provider.reply.Store(answer)
	l.provider.marks.Store(int64(r.marks))
	defer l.provider.marks.Store(0)
	must(l.b, l.call(r, answer))
}

func (l load) measure() (costs []cost) {
	g := generator{rand.New(rand.NewPCG(*seed, 0))}
	short := g.reply(shortChunks, 0)
	for _, size := range requestSizes {
		r := g.request(size * 1000)
		l.warmUp(r, short)
		costs = append(costs, cost{fmt.Sprintf("A request of %d KB", size), "ms", l.microseconds(r, short, 1, 2*time.Second) / 1000})
	}
	small := g.request(40_000)
	base := l.microseconds(small, short, 16, 1500*time.Millisecond)
	burst := l.microseconds(small, g.reply(longChunks, 0), 16, 2*time.Second)
	paced := l.microseconds(small, g.reply(longChunks, time.Millisecond), 4, time.Second) // one reply each
	return append(costs,
		cost{"A chunk, paced", "µs", (paced - base) / (longChunks - shortChunks)},
		cost{"A chunk, burst", "µs", (burst - base) / (longChunks - shortChunks)},
		cost{"Peak memory", "MB", l.peakMegabytes()})
}

func BenchmarkCost(b *testing.B) {
	fcb, copier := fcbtest.Binary(b), filepath.Join(b.TempDir(), "copier")
	if out, err := exec.Command("go", "build", "-o", copier, "./copier").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	var model provider
	server := httptest.NewServer(&model)
	defer server.Close()

	for b.Loop() {
		floor := load{startProxy(b, server.URL, chat, copier), &model}.measure()
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "Cost\tfcb\tCopying proxy\tTimes that")
		for i, c := range (load{startProxy(b, server.URL, responses, fcb, "proxy"), &model}).measure() {
			fmt.Fprintf(table, "%s\t%.2f %s\t%.2f %s\t%.1f\n", c.name, c.value, c.unit, floor[i].value, c.unit, c.value/floor[i].value)
		}
		must(b, table.Flush())
	}
}
