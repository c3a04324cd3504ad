package main

import (
	"bufio"
	"fmt"
	"net"
	"runtime"
	"time"
)

// The everyday suite is small whole programs. Making and releasing the pool is
// part of their time, and every result is compared with a serial run's.

// An everydayProgram has a row for each of its limits.
type everydayProgram struct {
	name, about string
	limits      []int
	pairs       []openerPair
	input       func(scale float64) input
	// run adds each item's result to results, so an item that ran twice shows.
	run func(open opener, limit int, in input, results []int)
}

var (
	usualLimits   = []int{2, 10, 100}
	poolOnly      = []openerPair{onPools}
	poolsAndGroup = []openerPair{onPools, onGroups}
)

var everydayPrograms = []everydayProgram{
	{"json", "json.Unmarshal of 10,000 small records", usualLimits, poolsAndGroup, records(10_000), forEachItem},
	{"sha", "ReadFile and SHA-256 of 2,000 files", usualLimits, poolsAndGroup, hashedFiles, forEachItem},
	{"stat", "10,000 calls of os.Stat", usualLimits, poolsAndGroup, statFiles, forEachItem},
	{"flate", "flate on 1,000 blocks of 16 KiB", usualLimits, poolsAndGroup, blocks, forEachItem},
	{"results", "JSON, with results sent down a channel", []int{10}, poolOnly, records(10_000), sendResults},
	{"batches", "A new pool for each 8 records", []int{batchSize}, poolOnly, records(4000), poolPerBatch},
	{"handlers", "16 handlers, a group of 3 for each request", []int{-1}, []openerPair{onGroups}, records(9600), groupPerRequest},
	{"pools", "200 pools used in turn", []int{10}, poolOnly, records(10_000), poolsInTurn},
	{"tcp", "A TCP server with 16 connections", []int{2, 1000}, poolOnly, records(3200), serveTCP},
	{"dispatcher", "A dispatcher that sleeps when refused", []int{16}, []openerPair{onNonblockingPools}, records(4000), dispatch},
}

func (p everydayProgram) rowName(limit int) string {
	if len(p.limits) == 1 {
		return p.name
	}
	return fmt.Sprintf("%s-%d", p.name, limit)
}

func everydayRows() (all []row) {
	for _, p := range everydayPrograms {
		for _, limit := range p.limits {
			all = append(all, p.row(limit))
		}
	}
	return all
}

func (p everydayProgram) row(limit int) row {
	var ( // written by setUp, before any turn
		in   input
		want []int
	)
	r := row{name: p.rowName(limit), about: p.about, rounds: 21, budget: time.Duration(len(p.pairs)) * 700 * time.Millisecond}
	if len(p.limits) > 1 {
		r.about += fmt.Sprint(", under a limit of ", limit)
	}
	r.setUp = func(scale float64) func() {
		in = p.input(scale)
		want = make([]int, len(in.items))
		for i, item := range in.items {
			want[i] = in.process(item)
		}
		return in.remove
	}
	for _, pair := range p.pairs {
		r.duels = append(r.duels, pair.duel(func(open opener, _ float64) score {
			results := make([]int, len(want))
			runtime.GC()
			s := toFinish(func() { p.run(open, limit, in, results) })
			for i := range want {
				expect(results[i], want[i])
			}
			return s
		}))
	}
	return r
}

func forEachItem(open opener, limit int, in input, results []int) {
	open.once(limit, 0, len(results), in.into(results))
}

func sendResults(open opener, limit int, in input, results []int) {
	type result struct{ index, value int }
	out := make(chan result)
	go func() {
		open.once(limit, 0, len(results), func(i int) { out <- result{i, in.process(in.items[i])} })
		close(out)
	}()
	for r := range out {
		results[r.index] += r.value
	}
}

const batchSize = 8

func poolPerBatch(open opener, limit int, in input, results []int) {
	body := in.into(results)
	for first := 0; first < len(results); first += batchSize {
		open.once(limit, first, min(first+batchSize, len(results)), body)
	}
}

func groupPerRequest(open opener, limit int, in input, results []int) {
	const handlers, tasks = 16, 3
	body := in.into(results)
	inParts((len(results)+tasks-1)/tasks, handlers, func(request int) {
		open.once(limit, request*tasks, min((request+1)*tasks, len(results)), body)
	})
}

func poolsInTurn(open opener, limit int, in input, results []int) {
	pools := make([]executor, 200)
	for i := range pools {
		pools[i] = open(limit, in.into(results))
	}
	for i := range results {
		pools[i%len(pools)].start(i)
	}
	for _, p := range pools {
		p.wait()
		p.release()
	}
}

func dispatch(open opener, limit int, in input, results []int) {
	queue := make(chan int, 128)
	go func() {
		for i := range results {
			queue <- i
		}
		close(queue)
	}()
	p := open(limit, in.into(results))
	defer p.release()
	for i := range queue {
		p.start(i)
	}
	p.wait()
}

// serveTCP has a goroutine read lines from each loopback connection, and the pool
// parse and answer them. Each client waits for an answer before it asks again.
func serveTCP(open opener, limit int, in input, results []int) {
	const connections = 16
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	var clients, servers [connections]net.Conn
	for c := range connections {
		clients[c] = must(net.Dial("tcp", listener.Addr().String()))
		servers[c] = must(listener.Accept())
		defer servers[c].Close()
	}

	// Request i travels on connection i%connections.
	lines := make([][]byte, len(results))
	p := open(limit, func(i int) { must(fmt.Fprintln(servers[i%connections], in.process(lines[i]))) })
	defer p.release()
	serve := func(c int) {
		requests := bufio.NewReader(servers[c])
		for i := c; i < len(lines); i += connections {
			lines[i] = must(requests.ReadBytes('\n'))
			p.start(i)
		}
	}
	ask := func(c int) {
		defer clients[c].Close()
		answers := bufio.NewReader(clients[c])
		for i := c; i < len(results); i += connections {
			must(clients[c].Write(in.items[i]))
			must(fmt.Fscanln(answers, &results[i]))
		}
	}
	together(connections, func(c int) {
		together(2, func(end int) { []func(int){serve, ask}[end](c) })
	})
	p.wait()
}
