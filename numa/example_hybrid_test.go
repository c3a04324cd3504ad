package numa_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strconv"
	"time"

	"github.com/forage/forage"
	"github.com/forage/forage/numa"
)

// A service counts letters in shards of text, each held in one node's memory.
type service struct {
	ordinary *forage.Pool
	nodes    *numa.Pools
	shards   []*numa.Buffer
}

// ServeHTTP runs the handler on the ordinary pool, which bounds the requests in
// progress. Parsing, waiting and writing all happen there, unpinned.
func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	done := make(chan struct{})
	if err := s.ordinary.SubmitContext(r.Context(), func() { defer close(done); s.count(w, r) }); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	<-done
}

// count hands only the scan, which is bounded and never blocks, to the node that
// holds the shard. If that node's backlog is full, it sheds the request.
func (s *service) count(w http.ResponseWriter, r *http.Request) {
	i, err := strconv.Atoi(r.FormValue("shard"))
	letter := r.FormValue("letter")
	if err != nil || i < 0 || i >= len(s.shards) || len(letter) != 1 {
		http.Error(w, "want a shard's number and one letter", http.StatusBadRequest)
		return
	}
	shard, result := s.shards[i], make(chan int, 1)
	if err := s.nodes.TrySubmit(shard.Node(), func() { result <- bytes.Count(shard.Bytes(), []byte(letter)) }); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	select {
	case n := <-result:
		fmt.Fprintln(w, n)
	case <-r.Context().Done():
	}
}

// newService deals the texts out among the nodes.
func newService(texts ...string) *service {
	topo := must(numa.Discover())
	s := &service{
		ordinary: must(forage.NewPool(1000)),
		nodes:    must(topo.NewPools(4, forage.WithBacklog(64))),
	}
	pools := s.nodes.All()
	for i, text := range texts {
		shard := must(topo.Alloc(pools[i%len(pools)].Node(), len(text)))
		copy(shard.Bytes(), text)
		s.shards = append(s.shards, shard)
	}
	return s
}

// close frees the shards only once no task can be reading them.
func (s *service) close(ctx context.Context) {
	check(s.ordinary.ReleaseContext(ctx))
	check(s.nodes.ReleaseContext(ctx))
	for _, shard := range s.shards {
		check(shard.Free())
	}
}

// HTTP handlers on an ordinary pool hand their memory-bound step to node pools.
func Example_hybrid() {
	s := newService("abracadabra", "mississippi")
	server := httptest.NewServer(s)

	for _, query := range []string{"shard=0&letter=a", "shard=1&letter=s", "shard=2&letter=s"} {
		response := must(server.Client().Get(server.URL + "?" + query))
		fmt.Printf("%d %s", response.StatusCode, must(io.ReadAll(response.Body)))
		check(response.Body.Close())
	}

	server.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	s.close(ctx)
	// Output:
	// 200 5
	// 200 4
	// 400 want a shard's number and one letter
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
