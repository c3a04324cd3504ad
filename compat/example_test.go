package compat_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log"
	"sync/atomic"
	"time"

	"github.com/forage/forage/compat"
)

// Time a task of your own on every kind of pool.
func Example() {
	const tasks = 10_000
	block := make([]byte, 256)

	for _, kind := range []compat.Kind{compat.Forage, compat.Ants, compat.Errgroup, compat.Goroutines} {
		pool, err := compat.New(kind, compat.Config{Size: 100})
		if err != nil {
			log.Fatal(err)
		}
		var hashed atomic.Int64
		task := func() {
			sha256.Sum256(block) // your work here
			hashed.Add(1)
		}

		start := time.Now()
		for range tasks {
			if err := pool.Submit(task); err != nil {
				log.Fatal(err)
			}
		}
		if err := pool.ReleaseContext(context.Background()); err != nil {
			log.Fatal(err)
		}
		log.Printf("%s: %v a task", kind, time.Since(start)/tasks)
		fmt.Println(kind, "hashed", hashed.Load(), "blocks")
	}
	// Output:
	// forage hashed 10000 blocks
	// ants hashed 10000 blocks
	// errgroup hashed 10000 blocks
	// go hashed 10000 blocks
}

func ExampleTunable() {
	pool, err := compat.New(compat.Ants, compat.Config{Size: 4})
	if err != nil {
		log.Fatal(err)
	}
	tunable := pool.(compat.Tunable)
	defer tunable.Release()

	tunable.Tune(8)
	fmt.Println(tunable.Cap())
	// Output: 8
}
