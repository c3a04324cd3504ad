package numa_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/forage/forage"
	"github.com/forage/forage/numa"
)

func ExampleDiscover() {
	topo, err := numa.Discover()
	if err != nil {
		log.Fatal(err)
	}
	if !topo.Pinning() {
		log.Print("tasks will run wherever the system puts them")
	}
	first := topo.Nodes()[0].ID
	distance, err := topo.Distance(first, first)
	fmt.Println(distance, err)

	_, err = topo.Distance(first, 5000)
	fmt.Println(errors.Is(err, numa.ErrUnknownNode))
	// Output:
	// 10 <nil>
	// true
}

func ExampleTopology_PinNode() {
	topo, err := numa.Discover()
	if err != nil {
		log.Fatal(err)
	}
	node, err := topo.Current()
	if err != nil {
		log.Fatal(err)
	}
	restore, err := topo.PinNode(node)
	if err != nil {
		log.Fatal(err)
	}
	defer restore()

	now, err := topo.Current()
	fmt.Println("still there:", now == node, err)
	// Output: still there: true <nil>
}

func ExampleTopology_Alloc() {
	topo, err := numa.Discover()
	if err != nil {
		log.Fatal(err)
	}
	buf, err := topo.Alloc(numa.Local, 1<<20)
	if err != nil {
		log.Fatal(err)
	}
	n := copy(buf.Bytes(), "near")
	fmt.Printf("%s %d\n", buf.Bytes()[:n], len(buf.Bytes()))
	fmt.Println(buf.Free())
	// Output:
	// near 1048576
	// <nil>
}

// A batch shares the cost of waking a pinned worker among its tasks.
func ExamplePools_SubmitBatch() {
	topo, err := numa.Discover()
	if err != nil {
		log.Fatal(err)
	}
	pools, err := topo.NewPools(4, forage.WithBacklog(256))
	if err != nil {
		log.Fatal(err)
	}

	squares := make([]int, 6)
	tasks := make([]func(), len(squares))
	for i := range tasks {
		tasks[i] = func() { squares[i] = i * i }
	}
	accepted, err := pools.SubmitBatch(context.Background(), numa.Local, tasks)
	if err != nil {
		log.Fatal(err)
	}
	if err := pools.ReleaseTimeout(time.Minute); err != nil {
		log.Fatal(err)
	}
	fmt.Println(accepted, squares)
	// Output: 6 [0 1 4 9 16 25]
}
