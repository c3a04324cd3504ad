package sched

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/forage/forage/bench/sched/turns"
	"github.com/forage/forage/internal/hook"
)

func BenchmarkSpawnManyLocal(b *testing.B)       { besideAnts(b, spawnManyLocal) }
func BenchmarkSpawnManyRemoteIdle(b *testing.B)  { remote(b, spawnManyRemoteIdle) }
func BenchmarkSpawnManyRemoteBusy1(b *testing.B) { remote(b, spawnManyBusy1) }
func BenchmarkSpawnManyRemoteBusy2(b *testing.B) { remote(b, spawnManyBusy2) }
func BenchmarkPingPong(b *testing.B)             { besideAnts(b, pingPong) }
func BenchmarkYieldMany(b *testing.B)            { besideAnts(b, yieldMany) }

func besideAnts(b *testing.B, w workload, more ...turns.Contender) {
	turns.Take(b, append(more,
		w.on(b, "ants", antsPool(plenty)),
		w.on(b, "ants1k", antsPool(1000)),
		w.on(b, "tight", tight.with(shipped)),
		w.on(b, "roomy", roomy.with(shipped)),
	)...)
}

// remote adds a roomy pool that gets its burst through Submit, as ants does. The
// others get it through SubmitBatch, and so through the inject queue.
func remote(b *testing.B, w workload) {
	besideAnts(b, w, w.on(b, "singly", roomy.with(shipped).singly))
}

// duel compares a pool with other settings, called "varied", with the shipped one.
func duel(b *testing.B, name string, w workload, s shape, varied hook.Settings) {
	b.Run(name, func(b *testing.B) {
		turns.Take(b, w.on(b, "shipped", s.with(shipped)), w.on(b, "varied", s.with(varied)))
	})
}

// BenchmarkBatchCap varies the most tasks that a tick takes from the inject
// queue, and replaces the adaptive interval by Tokio's old 61. On the row with
// the shipped cap both contenders are the same pool, so it shows the noise.
func BenchmarkBatchCap(b *testing.B) {
	for _, s := range shapes {
		b.Run(string(s), func(b *testing.B) {
			b.Run(spawnManyBusy2.name, func(b *testing.B) {
				for limit := 1; limit <= 128; limit *= 2 {
					duel(b, fmt.Sprintf("cap=%d", limit), spawnManyBusy2, s, hook.Settings{TickCap: limit})
				}
				duel(b, "interval=61", spawnManyBusy2, s, hook.Settings{FixedInterval: 61})
			})
			for _, w := range otherFive {
				duel(b, w.name+"/cap=1", w, s, hook.Settings{TickCap: 1})
			}
		})
	}
}

// BenchmarkOverflow compares the shipped pool with one that has no lock-free
// overflow queue: where deques overflow all the time, and then elsewhere. Rows
// with more Ps than the machine has cores show oversubscription, not scaling.
func BenchmarkOverflow(b *testing.B) {
	without := hook.Settings{NoOverflow: true}
	for _, s := range shapes {
		b.Run(string(s), func(b *testing.B) {
			for procs := 2; procs <= 16; procs *= 2 {
				b.Run(fmt.Sprintf("procs=%d", procs), func(b *testing.B) {
					defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(procs))
					turns.Take(b, flood.on(b, "shipped", s.with(shipped)), flood.on(b, "varied", s.with(without)))
				})
			}
			for _, w := range allSix {
				duel(b, w.name, w, s, without)
			}
		})
	}
}

// The workloads check that their tasks ran, so one turn of each tests the pools.
func TestWorkloads(t *testing.T) {
	makers := map[string]maker{
		"tight":  tight.with(shipped),
		"roomy":  roomy.with(shipped),
		"varied": tight.with(hook.Settings{TickCap: 128, FixedInterval: 61, NoOverflow: true}).singly,
	}
	for name, m := range makers {
		for _, w := range append([]workload{flood}, allSix...) {
			t.Run(name+"/"+w.name, func(t *testing.T) {
				assert.NotEmpty(t, w.on(t, name, m).Turn())
			})
		}
	}
}
