package main

import (
	"cmp"
	"fmt"
	"slices"
)

// defaultRounds is for the rows that have no number of their own.
const defaultRounds = 5

// A plan says what to measure at one GOMAXPROCS.
type plan struct {
	rows       []row
	shape      *shape   // if the one row is the user's own
	contenders []string // the sides of the speed and memory suites
	columns    []string // the duels of the other suites; nil is all
	oursOnly   bool     // leaves out those duels' originals
	procs      int
	rounds     int // 0 leaves it to each row
	runs       int // how many times each job is done
	scale      float64
	do         runner
}

func (r row) hasContenders() bool { return r.suite == speedSuite || r.suite == memorySuite }

func (p plan) jobs() (jobs []job) {
	for _, r := range p.rows {
		atOnce := len(r.duels)
		if r.separate {
			atOnce = 1
		}
		for duels := range slices.Chunk(r.duels, atOnce) {
			if sides := p.sides(r, duels); len(sides) > 0 {
				jobs = append(jobs, p.job(r, sides...))
			}
		}
	}
	return jobs
}

// sides returns the names of those that p chooses among some of r's duels.
func (p plan) sides(r row, duels []duel) (sides []string) {
	for _, d := range duels {
		switch {
		case r.hasContenders():
			sides = union(sides, among([]string{d.column, d.original}, p.contenders)...)
		case p.columns != nil && !slices.Contains(p.columns, d.column):
		case p.oursOnly:
			sides = union(sides, d.column)
		default:
			sides = union(sides, d.column, d.original)
		}
	}
	return sides
}

func (p plan) job(r row, sides ...string) job {
	j := job{Suite: r.suite, Name: r.name, Shape: p.shape, Sides: sides, Scale: p.scale, isolated: r.isolated,
		Procs: cmp.Or(r.procs, p.procs), Rounds: cmp.Or(p.rounds, r.rounds, defaultRounds)}
	if p.rounds == 0 {
		j.Budget = r.budget
	}
	return j
}

// among returns those of the names that were chosen.
func among(names, chosen []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !slices.Contains(chosen, name) })
}

// union returns list with those of more that it lacks.
func union(list []string, more ...string) []string {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// named returns the first item of that name, which must be there.
func named[T fmt.Stringer](items []T, name string) T {
	i := slices.Index(names(items), name)
	if i < 0 {
		panic(fmt.Sprintf("this build has no %q", name))
	}
	return items[i]
}

func names[T fmt.Stringer](items []T) (all []string) {
	for _, item := range items {
		all = append(all, item.String())
	}
	return all
}
