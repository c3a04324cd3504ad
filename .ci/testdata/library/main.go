// Library is a program that uses forage and its errgroup.
package main

import (
	"context"
	"fmt"
	"log"
	"sync/atomic"

	ants "github.com/forage/forage"
	"github.com/forage/forage/errgroup"
)

func main() {
	pool, err := ants.NewPool(4)
	check(err)
	var onPool, inGroup atomic.Int64
	var g errgroup.Group
	for range 1000 {
		check(pool.Submit(func() { onPool.Add(1) }))
		g.Go(func() error { inGroup.Add(1); return nil })
	}
	check(pool.ReleaseContext(context.Background()))
	check(g.Wait())
	fmt.Println("pool", onPool.Load(), "errgroup", inGroup.Load())
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
