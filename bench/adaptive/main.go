// Adaptive measures how many requests are answered in time when the right limit is
// not known.
//
// Usage:
//
//	go -C bench test ./adaptive -run Publish -v -timeout 30m -docs ../../docs
//	go -C bench run ./adaptive [-length 8s] [-work 30ms] cpu
//	bench/adaptive/postgres.sh [-length 8s]
//	go -C bench run ./adaptive [-length 8s] proxy
//
// The first puts WithAdaptiveLimit, fixed limits and other libraries' adaptive limiters
// before eight backends. It runs in simulated time, which needs a test, so the machine
// does not matter. It rewrites the table in performance.md, and adaptive.svg.
//
// The others check the simulation in real time, and need a quiet machine for under a minute.
// One overloads the CPUs. One starts a Postgres server, sends it queries over 8
// connections, and slows them from 10 ms to 40. The last sends HTTP requests through a
// reverse proxy on loopback, to a healthy backend whose clients could mislead a limit.
package main

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"time"

	_ "github.com/lib/pq"

	"github.com/forage/forage/bench/internal/work"
	"github.com/forage/forage/internal/adaptive/backends"
)

func main() {
	length := flag.Duration("length", 8*time.Second, "how long each limit is measured for, from 1s to 1m")
	service := flag.Duration("work", 30*time.Millisecond, "for cpu, how long a request computes, from 1ms to 100ms")
	flag.Parse()
	err := run(flag.Args(), *length, *service)
	if err != nil {
		fmt.Fprintln(os.Stderr, "adaptive:", err)
		os.Exit(1)
	}
}

func run(args []string, length, service time.Duration) error {
	var s scene
	switch {
	case length < time.Second || length > time.Minute:
		return fmt.Errorf("-length is %v, and must be from 1s to 1m", length)
	case service < time.Millisecond || service > 100*time.Millisecond:
		return fmt.Errorf("-work is %v, and must be from 1ms to 100ms", service)
	case len(args) == 1 && args[0] == "cpu":
		s = cpuScene(length, service)
	case len(args) == 1 && args[0] == "proxy":
		table, err := compareProxies(length)
		if err == nil {
			fmt.Print(table.Text())
		}
		return err
	case len(args) == 2 && args[0] == "postgres":
		db, err := sql.Open("postgres", args[1])
		if err != nil {
			return err
		}
		defer db.Close()
		err = db.Ping()
		if err != nil {
			return err
		}
		s = postgresScene(length, db)
	default:
		return errors.New("after the flags, give cpu, proxy, or postgres and a connection string")
	}
	table, err := s.compare(adaptive, fixed(s.slots), fixed(64), fixed(backends.Ceiling))
	if err == nil {
		fmt.Print(table.Text())
	}
	return err
}

// cpuScene goes from half of what the CPUs can do to twice as much. A request looks
// at its context between steps of a millisecond or less.
//
// The runtime preempts a goroutine after about 10 ms. Shorter requests run to their
// ends, so the excess waits in the run queues, where no limiter can see it.
func cpuScene(length, service time.Duration) scene {
	slots := runtime.GOMAXPROCS(0)
	capacity := float64(slots) / service.Seconds()
	stepsPerMilli := work.StepsIn(time.Millisecond)
	return scene{
		title:  fmt.Sprintf("%v of computation on %d CPUs, at 0.5× and then 2× their capacity", service, slots),
		slots:  slots,
		phases: overload(length, phase{rate: capacity / 2, service: service}, phase{rate: 2 * capacity, service: service}),
		serve: func(ctx context.Context, service time.Duration) error {
			for left := int(1000 * service.Seconds() * float64(stepsPerMilli)); left > 0 && ctx.Err() == nil; left -= stepsPerMilli {
				work.Compute(min(left, stepsPerMilli))
			}
			return ctx.Err()
		},
	}
}

// postgresScene keeps the rate at 0.7 of what the connections serve before the queries slow down.
func postgresScene(length time.Duration, db *sql.DB) scene {
	const (
		connections = 8
		fast, slow  = 10 * time.Millisecond, 40 * time.Millisecond
		rate        = 0.7 * connections * float64(time.Second/fast)
	)
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return scene{
		title:  fmt.Sprintf("%.0f queries a second over %d connections, slowing from %v to %v", rate, connections, fast, slow),
		slots:  connections,
		phases: overload(length, phase{rate: rate, service: fast}, phase{rate: rate, service: slow}),
		serve: func(ctx context.Context, service time.Duration) error {
			_, err := db.ExecContext(ctx, fmt.Sprintf("SELECT pg_sleep(%f)", service.Seconds()))
			return err
		},
	}
}
