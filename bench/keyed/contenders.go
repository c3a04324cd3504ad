package main

import (
	"context"
	"fmt"
	"hash/maphash"
	"sync"
	"time"

	"github.com/forage/forage"
	"github.com/forage/forage/keyed"
)

// depth is the buffer of each shard's channel, and perKey.
const depth = 1024

// A contender runs each key's tasks in order.
type contender interface {
	submit(key int, task func()) error
	finish() error // waits for every task, and ends the contender's goroutines
}

// shards is the hand-written form.
type shards struct {
	seed     maphash.Seed
	channels []chan func()
	running  sync.WaitGroup
}

func newShards(n int) *shards {
	s := &shards{seed: maphash.MakeSeed()}
	for range n {
		tasks := make(chan func(), depth)
		s.channels = append(s.channels, tasks)
		s.running.Go(func() {
			for task := range tasks {
				task()
			}
		})
	}
	return s
}

func (s *shards) submit(key int, task func()) error {
	s.channels[maphash.Comparable(s.seed, key)%uint64(len(s.channels))] <- task
	return nil
}

func (s *shards) finish() error {
	for _, tasks := range s.channels {
		close(tasks)
	}
	s.running.Wait()
	return nil
}

// A shape describes a pool.
type shape struct{ size, backlog int }

func (s shape) String() string {
	if s.backlog == 0 {
		return fmt.Sprint(s.size)
	}
	return fmt.Sprintf("%d, backlog %d", s.size, s.backlog)
}

type queue struct {
	pool  *forage.Pool
	queue *keyed.Queue[int]
}

func newQueue(s shape) (*queue, error) {
	pool, err := forage.NewPool(s.size, forage.WithBacklog(s.backlog))
	if err != nil {
		return nil, err
	}
	return &queue{pool, keyed.New[int](pool, depth)}, nil
}

func (q *queue) submit(key int, task func()) error {
	return q.queue.Submit(context.Background(), key, task)
}

func (q *queue) finish() error { return q.pool.ReleaseTimeout(time.Minute) }
