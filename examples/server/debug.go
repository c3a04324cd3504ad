package main

import (
	"fmt"
	"net/http"
	"time"

	"github.com/forage/forage"
)

// maxListed is how many requests, and how many tasks, /debug/longest shows.
const maxListed = 20

// handleLongest lists what has been running longest, a line each, the oldest first.
// It shows the paths of requests and of source files: a public service would keep it
// on a private port.
func (s *service) handleLongest(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	list := func(kind string, pool *forage.Pool) {
		for _, t := range pool.Longest(maxListed) {
			fmt.Fprintf(w, "%s\t%v\t%s", kind, t.Age.Round(time.Microsecond), t.Func)
			if t.File != "" { // A request has no position.
				fmt.Fprintf(w, "\t%s:%d", t.File, t.Line)
			}
			fmt.Fprintln(w)
		}
	}
	list("request", s.open)
	if pool, ok := s.pool.(*forage.Pool); ok {
		list("task", pool)
	}
}
