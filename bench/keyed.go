package main

import (
	"context"
	"hash/maphash"
	"sync"
	"time"

	"github.com/forage/forage/bench/internal/stat"
	"github.com/forage/forage/bench/internal/work"
	"github.com/forage/forage/keyed"
)

// The keyed suite sets package keyed against the usual hand-written form: a channel and a
// goroutine for each of 16 hash shards.

const shards, shardDepth = 16, 1024

var keyedRows = []row{
	keyedRow("keys-1", "empty tasks on 1 key", wide, keyedFlood(1, 1, 0)),
	keyedRow("keys-100", "empty tasks on 100 keys", wide, keyedFlood(100, 1, 0)),
	keyedRow("keys-100000", "empty tasks on 100,000 keys", wide, keyedFlood(100_000, 1, 0)),
	keyedRow("submitters-8", "the same from 8 submitters", wide, keyedFlood(100_000, 8, 0)),
	keyedRow("narrow-100", "empty tasks on 100 keys and a pool of 16", shards, keyedFlood(100, 1, 0)),
	keyedRow("2us-100", "tasks of 2 µs on 100 keys", wide, keyedFlood(100, 1, 2*time.Microsecond)),
	keyedRow("2us-100000", "tasks of 2 µs on 100,000 keys", wide, keyedFlood(100_000, 1, 2*time.Microsecond)),
	keyedRow("slow-key", "the wait of 99 keys' tasks, when one more key cannot keep up", shards, slowKey),
}

// An orderer runs each key's tasks in order. Finish waits for them, and ends its goroutines.
type orderer func() (submit func(key int, task func()), finish func())

func keyedRow(name, about string, size int, load func(orderer) side) row {
	queue := func() (func(int, func()), func()) {
		p, release := newForage(size)
		q := keyed.New[int](p, shardDepth)
		return func(key int, task func()) { check(q.Submit(context.Background(), key, task)) }, release
	}
	return row{name: "keyed-" + name, about: about, duels: []duel{{"keyed", "shards", load(queue), load(hashShards)}}}
}

func hashShards() (func(int, func()), func()) {
	var (
		channels [shards]chan func()
		running  sync.WaitGroup
		seed     = maphash.MakeSeed()
	)
	for i := range channels {
		channels[i] = make(chan func(), shardDepth)
		running.Go(func() { runAll(channels[i]) })
	}
	return func(key int, task func()) { channels[maphash.Comparable(seed, key)%shards] <- task }, func() {
		for _, tasks := range channels {
			close(tasks)
		}
		running.Wait()
	}
}

// keyedFlood submits tasks as fast as it can, taking the keys in rotation.
func keyedFlood(keys, submitters int, length time.Duration) func(orderer) side {
	return func(open orderer) side {
		return perTask(func(n int) (func(), func()) {
			submit, finish := open()
			steps := work.StepsIn(length)
			task := func() { work.Compute(steps) }
			return func() {
				together(submitters, func(who int) {
					key := who * keys / submitters
					for range (n + who) / submitters {
						submit(key, task)
						if key++; key == keys {
							key = 0
						}
					}
				})
				finish()
			}, func() {}
		})
	}
}

// slowKey gives each of 100 keys a task every millisecond. Those of key 0 sleep for two.
func slowKey(open orderer) side {
	const others = 99
	return afresh(func(scale float64) score {
		submit, finish := open()
		waits := make([]time.Duration, others*shrunk(100, scale))
		for first := 0; first < len(waits); first += others {
			submit(0, func() { time.Sleep(2 * nap) })
			for i := range others {
				called := time.Now()
				submit(1+i, func() { waits[first+i] = time.Since(called) })
			}
			time.Sleep(nap)
		}
		finish()
		return score{nanos("p99 wait", stat.Quantile(waits, 0.99))}
	})
}
