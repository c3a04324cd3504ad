package compat_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/forage/forage/compat"
)

// Time a function of your own on forage and on what it replaces. The times go to the log.
func Example() {
	task := func() { sha256.Sum256(make([]byte, 256)) } // your function
	for _, kind := range []compat.Kind{compat.Forage, compat.Ants, compat.ForageErrgroup, compat.Errgroup} {
		pool, err := compat.New(kind, compat.Config{Size: 100})
		if err != nil {
			log.Fatal(err)
		}
		start := time.Now()
		for i := 0; i < 10_000 && err == nil; i++ {
			err = pool.Submit(task)
		}
		fmt.Println(kind, errors.Join(err, pool.ReleaseContext(context.Background())))
		log.Println(kind, time.Since(start)/10_000, "a task")
	}
	// Output:
	// forage <nil>
	// ants <nil>
	// forage/errgroup <nil>
	// errgroup <nil>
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
