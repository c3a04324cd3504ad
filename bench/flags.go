package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// Limits of the flags.
const (
	maxRounds          = 1000
	maxRuns            = 100
	maxProcs           = 1024
	minScale, maxScale = 0.001, 30
)

// A command is a parsed command line.
type command struct {
	plan
	suites, rowNames          []string
	procsList                 []int
	cpuProfile, docs, against string
	ablating, listing         bool
	mechanisms                []string // to ablate
	given                     []string // the names of the flags
}

const help = `With no flags, bench prints an overview within a minute.
Lists are separated by commas, and take the names that -list gives, their prefixes, or patterns with *.
`

// The flags by what they are for, in the order of the help.
var (
	shapeFlags  = []string{"task", "sleep", "limit", "callers", "wait", "nonblocking"}
	choiceFlags = []string{"suites", "rows", "workloads", "columns"}
	otherFlags  = []string{"contenders", "procs", "rounds", "runs", "scale", "list", "against", "ablate", "mechanisms", "cpuprofile", "docs"}
)

func parse(args []string, stderr io.Writer) (*command, error) {
	c := &command{procsList: []int{runtime.GOMAXPROCS(0)}, mechanisms: names(mechanisms)}
	own := shape{Name: "yours"}
	flags := c.define(&own)
	flags.SetOutput(stderr)
	flags.Usage = func() {
		fmt.Fprint(stderr, help)
		for _, name := range slices.Concat(shapeFlags, choiceFlags, otherFlags) {
			value, usage := flag.UnquoteUsage(flags.Lookup(name))
			fmt.Fprintf(stderr, "  %-18s %s\n", "-"+name+" "+value, usage)
		}
	}
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if flags.NArg() > 0 {
		return nil, fmt.Errorf("unexpected argument %q: see -help", flags.Arg(0))
	}
	flags.Visit(func(f *flag.Flag) { c.given = append(c.given, f.Name) })
	c.fillIn()
	if c.has(shapeFlags...) {
		if err := own.validate(); err != nil {
			return nil, err
		}
		c.shape, c.rows = &own, []row{own.row()}
	}
	return c, c.validate()
}

func (c *command) define(own *shape) *flag.FlagSet {
	var suites, columns []string
	for _, r := range rows {
		if suites = union(suites, r.suite); !r.hasContenders() {
			columns = union(columns, names(r.duels)...)
		}
	}
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.DurationVar(&own.Compute, "task", 0, "measure a shape of your own, whose tasks compute for this `time`, such as 10us")
	flags.DurationVar(&own.Sleep, "sleep", 0, "... and then sleep for this `time`, as if they waited for a reply")
	flags.IntVar(&own.Limit, "limit", unlimited, "... with at most `n` running at once (default -1, no limit; 0 is GOMAXPROCS)")
	flags.IntVar(&own.Callers, "callers", 1, "... submitted by `n` goroutines (default 1)")
	flags.IntVar(&own.Request, "wait", 0, "... that wait for their tasks after every `n` (default 0, only at the end)")
	flags.BoolVar(&own.Nonblocking, "nonblocking", false, "... to a pool that refuses when full; the caller sleeps 10 µs and tries again")
	choice(flags, &c.suites, "suites", "run the suites in this `list`", suites)
	choice(flags, &c.rowNames, "rows", "run the rows in this `list`", names(rows))
	choice(flags, &c.rowNames, "workloads", "run the rows in this `list` for both speed and memory", append(names(workloads), bystander))
	choice(flags, &c.columns, "columns", "run only the calls in this `list`, and their originals", columns)
	choice(flags, &c.contenders, "contenders", "in speed and memory, run only those in this `list`", names(contenders))
	flags.Func("procs", "run at each GOMAXPROCS in this `list`; bounded, ordinary and scans have their own", c.setProcs)
	flags.IntVar(&c.rounds, "rounds", 0, "give each side `n` turns (default: the row's own number, mostly 5 to 11)")
	flags.IntVar(&c.runs, "runs", 1, "do all that in `n` processes (default 1; with -against or -ablate, 5 for each build)")
	flags.Float64Var(&c.scale, "scale", 1, "multiply the length of a turn by `x`; above 1, rows of a fixed size keep it, except outrun")
	flags.BoolVar(&c.listing, "list", false, "print the rows with what each measures, and run none")
	flags.StringVar(&c.against, "against", "", "compare the working tree with forage at a git `revision`")
	flags.BoolVar(&c.ablating, "ablate", false, "compare it with builds that each lack a mechanism, on that one's row or on -rows")
	choice(flags, &c.mechanisms, "mechanisms", "with -ablate, switch off only those in this `list`", c.mechanisms)
	flags.StringVar(&c.cpuProfile, "cpuprofile", "", "write a profile to `file`; all runs in one process, so ignore the memory figures")
	flags.StringVar(&c.docs, "docs", "", "rewrite the figures of everyday and overview in the repository at `dir`")
	return flags
}

// has reports whether any of the flags was given.
func (c *command) has(flags ...string) bool { return len(among(flags, c.given)) > 0 }

func (c *command) choosesRows() bool { return c.has(shapeFlags...) || c.has(choiceFlags...) }

// hasOnly reports whether no flags but these were given.
func (c *command) hasOnly(flags ...string) bool { return len(among(c.given, flags)) == len(c.given) }

func (c *command) wantsOverview() bool {
	return c.hasOnly("rounds", "scale", "suites") && (c.suites == nil || slices.Equal(c.suites, []string{overviewSuite}))
}

// fillIn sets the defaults that depend on other flags, and chooses the rows.
func (c *command) fillIn() {
	c.procs, c.do, c.oursOnly = c.procsList[0], job.inChild, c.ablating || c.has("against")
	if c.cpuProfile != "" {
		c.do = job.profiled
	}
	if c.oursOnly && !c.has("runs") {
		c.runs = 5
	}
	switch {
	case c.has("contenders"):
	case c.oursOnly:
		c.contenders = []string{"forage"}
	default:
		c.contenders = names(slices.DeleteFunc(slices.Clone(contenders), func(c contender) bool { return c.optional }))
	}
	for _, r := range rows {
		if c.inSuites(r) && (c.rowNames == nil || slices.Contains(c.rowNames, r.name)) {
			c.rows = append(c.rows, r)
		}
	}
}

// inSuites reports whether r's suite was chosen, or else follows from the other flags.
func (c *command) inSuites(r row) bool {
	switch {
	case c.suites != nil:
		return slices.Contains(c.suites, r.suite)
	case c.listing:
		return true
	case c.has("docs"):
		return pages[r.suite] != ""
	case r.suite == memorySuite:
		return !c.oursOnly && c.cpuProfile == "" && (c.has("workloads") || !c.choosesRows())
	case r.suite == speedSuite:
		return c.rowNames != nil || c.columns == nil
	}
	return c.choosesRows()
}

func (c *command) validate() error {
	switch {
	case c.has("rounds") && (c.rounds < 1 || c.rounds > maxRounds):
		return fmt.Errorf("-rounds is %d: want 1 to %d", c.rounds, maxRounds)
	case c.runs < 1 || c.runs > maxRuns:
		return fmt.Errorf("-runs is %d: want 1 to %d", c.runs, maxRuns)
	case !(c.scale >= minScale && c.scale <= maxScale):
		return fmt.Errorf("-scale is %v: want %v to %v", c.scale, minScale, maxScale)
	case c.shape != nil && c.has("suites", "rows", "workloads", "contenders"):
		return errors.New("a shape of your own cannot be used with -suites, -rows, -workloads or -contenders")
	case c.has("docs") && !c.hasOnly("docs", "suites", "rounds", "runs", "scale"):
		return errors.New("-docs measures whole tables, so it goes only with -suites, -rounds, -runs and -scale")
	case c.has("docs") && c.docs == "":
		return errors.New("-docs needs a directory")
	case c.has("against") && c.against == "":
		return errors.New("-against needs a revision")
	case c.ablating && c.has("against"):
		return errors.New("-ablate runs builds of its own, so it cannot be used with -against")
	case c.ablating && c.has("procs") && (!c.choosesRows() || len(c.procsList) > 1):
		return errors.New("-ablate takes -procs only with -rows, and only one value")
	case c.oursOnly && c.has("cpuprofile"):
		return errors.New("-against and -ablate run other processes, so they cannot be used with -cpuprofile")
	case len(c.jobs()) == 0:
		return errors.New("the chosen suites, rows and columns have nothing in common: see -list")
	}
	return nil
}

// choice defines a flag that picks some of the known names. The first name replaces any default.
func choice(flags *flag.FlagSet, chosen *[]string, name, usage string, known []string) {
	isDefault := *chosen != nil
	flags.Func(name, usage, func(list string) error {
		if isDefault {
			*chosen, isDefault = nil, false
		}
		for item := range strings.SplitSeq(list, ",") {
			found := matching(known, item)
			if len(found) == 0 {
				return fmt.Errorf("nothing is named %q: see -list", item)
			}
			*chosen = union(*chosen, found...)
		}
		return nil
	})
}

// matching returns the names that a pattern of path.Match selects. If there are none,
// it returns those that begin with the pattern and a hyphen.
func matching(names []string, pattern string) (found []string) {
	for _, suffix := range []string{"", "-*"} {
		for _, name := range names {
			if ok, _ := path.Match(pattern+suffix, name); ok { // a malformed pattern selects nothing
				found = append(found, name)
			}
		}
		if len(found) > 0 {
			break
		}
	}
	return found
}

func (c *command) setProcs(list string) error {
	c.procsList = nil
	for item := range strings.SplitSeq(list, ",") {
		n, err := strconv.Atoi(item)
		if err != nil || n < 1 || n > maxProcs {
			return fmt.Errorf("%q is not a number from 1 to %d", item, maxProcs)
		}
		c.procsList = append(c.procsList, n)
	}
	return nil
}
