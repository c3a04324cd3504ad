package numa

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

// BenchmarkPinning compares an ordinary pool with a node's, each with a backlog
// and one worker for each CPU of the node. One caller hands over some empty
// tasks, waits for them, and repeats.
func BenchmarkPinning(b *testing.B) {
	topo := discovered(b)
	if !topo.Pinning() {
		b.Skip("pinning is not in effect")
	}
	node := firstRunnable(topo)
	size, backlog := len(node.CPUs), forage.WithBacklog(256)
	for _, batch := range []int{1, 16, 256} {
		b.Run(fmt.Sprintf("batch=%d/pool=ordinary", batch), func(b *testing.B) {
			p, err := forage.NewPool(size, backlog)
			require.NoError(b, err)
			roundTrips(b, p, batch)
			require.NoError(b, p.ReleaseTimeout(patience))
		})
		b.Run(fmt.Sprintf("batch=%d/pool=pinned", batch), func(b *testing.B) {
			roundTrips(b, newPools(b, topo, size, backlog).All()[0], batch)
		})
	}
}

type submitter interface {
	Submit(func()) error
	SubmitBatch(context.Context, []func()) (int, error)
}

func roundTrips(b *testing.B, p submitter, batch int) {
	var done sync.WaitGroup
	tasks := slices.Repeat([]func(){done.Done}, batch)
	for b.Loop() {
		var err error
		if done.Add(batch); batch == 1 {
			err = p.Submit(tasks[0])
		} else {
			_, err = p.SubmitBatch(context.Background(), tasks)
		}
		if err != nil {
			b.Fatal(err)
		}
		done.Wait()
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*batch), "ns/task")
}

// BenchmarkScopedPin times a pin and its restore, with no move to another node.
func BenchmarkScopedPin(b *testing.B) {
	topo := discovered(b)
	if !topo.Pinning() {
		b.Skip("pinning is not in effect")
	}
	for b.Loop() {
		restore, err := topo.PinNode(Local)
		if err != nil {
			b.Fatal(err)
		}
		restore()
	}
}

const (
	cacheLine = 64
	chainSize = 1 << 30 // well beyond the last-level cache of any one core
)

// BenchmarkMemory reads each node's memory from each node's CPUs, on one thread.
// The rows where cpu and mem are equal are local; with one node there is no other.
func BenchmarkMemory(b *testing.B) {
	topo := discovered(b)
	for _, mem := range topo.Nodes() {
		b.Run(fmt.Sprintf("mem=%d", mem.ID), func(b *testing.B) {
			size := chainSize
			if testing.Short() {
				size /= 64
			}
			buf, err := topo.Alloc(mem.ID, size)
			if err != nil {
				b.Skip(err)
			}
			defer func() { require.NoError(b, buf.Free()) }()
			linkLines(buf.Bytes())
			for _, cpu := range topo.Nodes() {
				if len(cpu.CPUs) > 0 {
					readFrom(b, topo, cpu.ID, buf.Bytes())
				}
			}
		})
	}
}

func readFrom(b *testing.B, topo *Topology, node int, memory []byte) {
	pinned := func(name string, read func(*testing.B)) {
		b.Run(fmt.Sprintf("cpu=%d/%s", node, name), func(b *testing.B) {
			restore, err := topo.PinNode(node)
			require.NoError(b, err)
			defer restore()
			read(b)
		})
	}
	pinned("latency", func(b *testing.B) { // each load gives the next one's address
		var at uint64
		for b.Loop() {
			at = binary.NativeEndian.Uint64(memory[at:])
		}
		runtime.KeepAlive(at)
	})
	pinned("bandwidth", func(b *testing.B) {
		b.SetBytes(int64(len(memory)))
		for b.Loop() {
			runtime.KeepAlive(bytes.Count(memory, []byte{1}))
		}
	})
}

// linkLines writes in each cache line the offset of another, so that together
// they form one cycle in an order that no prefetcher can guess (Sattolo's shuffle).
func linkLines(memory []byte) {
	words := binary.NativeEndian
	for at := 0; at < len(memory); at += cacheLine {
		words.PutUint64(memory[at:], uint64(at))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for line := len(memory)/cacheLine - 1; line > 0; line-- {
		x, y := memory[line*cacheLine:], memory[random.IntN(line)*cacheLine:]
		next := words.Uint64(x)
		words.PutUint64(x, words.Uint64(y))
		words.PutUint64(y, next)
	}
}
