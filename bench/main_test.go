package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage"
)

func TestMain(m *testing.M) {
	serveJob()
	os.Setenv("GORACE", os.Getenv("GORACE")+" atexit_sleep_ms=0") // or each child would linger for a second
	os.Exit(m.Run())
}

// briefly runs the command for the least time it allows.
func briefly(t *testing.T, args ...string) string {
	var out strings.Builder
	require.NoError(t, run(append([]string{"-scale", "0.001", "-rounds", "1"}, args...), &out, io.Discard))
	return out.String()
}

func TestFlagsChooseWhatRuns(t *testing.T) {
	for args, want := range map[string]string{
		"-workloads narrow -contenders forage,ants":       "narrow[forage ants] narrow[forage ants]",
		"-rows narrow,burst -contenders pond":             "narrow[pond] burst[Submit ants]",
		"-rows narrow,burst -against HEAD":                "narrow[forage] burst[Submit]",
		"-rows 8x20us,burst -columns Submit,For":          "8x20us[Submit ants] 8x20us[For x/sync] burst[Submit ants]",
		"-rows json,tcp-2 -columns errgroup -ablate":      "json-2[errgroup] json-10[errgroup] json-100[errgroup]",
		"-rows loop-*-l1-*-c4 -columns SetPool":           "loop-p2-l1-5us-c4[SetPool x/sync] loop-p2-l1-50us-c4[SetPool x/sync]",
		"-suites memory -workloads tree -contenders pond": "tree[pond]",
		"-task 10us -columns errgroup":                    "yours[errgroup x/sync]",
	} {
		var got []string
		for _, j := range must(parse(strings.Fields(args), io.Discard)).jobs() {
			got = append(got, fmt.Sprintf("%s%v", j.Name, j.Sides))
		}
		assert.Equal(t, want, strings.Join(got, " "), args)
	}
	out := briefly(t, "-workloads", "narrow,bystander", "-contenders", "forage,ants,forage-generic", "-procs", "1,3")
	for _, want := range []string{"GOMAXPROCS=1 ", "GOMAXPROCS=3 ", "fast path " + forage.FastPath(), "forage-generic", "peak memory", "lateness"} {
		assert.Contains(t, out, want)
	}
}

func TestAShapeOfOnesOwn(t *testing.T) {
	out := briefly(t, "-task", "10us", "-sleep", "1ms", "-limit", "2", "-callers", "4", "-nonblocking")
	assert.Regexp(t, `yours +Submit +ants .*peak memory.*calls refused.*\nyours +errgroup +x/sync `, out)
}

func TestHelpFitsAScreenAndListNamesEveryRow(t *testing.T) {
	var help strings.Builder
	assert.ErrorIs(t, run([]string{"-help"}, io.Discard, &help), flag.ErrHelp)
	assert.LessOrEqual(t, strings.Count(help.String(), "\n"), 24)
	new(command).define(new(shape)).VisitAll(func(f *flag.Flag) { assert.Contains(t, help.String(), "  -"+f.Name+" ") })
	list := briefly(t, "-list")
	for _, r := range rows {
		assert.Contains(t, list, r.name+" ")
	}
}

func TestOverviewOfALargeArm64Machine(t *testing.T) {
	var (
		out      strings.Builder
		budget   time.Duration
		settings []string
	)
	p := plan{procs: 96, runs: 1, do: func(j job) (samples, error) {
		if !j.isolated {
			budget += j.Budget
		}
		settings = union(settings, fmt.Sprint(j.Procs, j.godebug))
		got := samples{}
		for _, name := range j.Sides {
			got[name] = scores(float64(len(name)))
		}
		return got, nil
	}}
	require.NoError(t, p.overview(&out))
	assert.LessOrEqual(t, budget, scalingBudget+pathsBudget)
	require.NoError(t, p.printPaths(table{&out, []int{0}}, dequePaths("arm64-lse")))
	assert.Equal(t, []string{"96", "1", "4", "16", "64", "96cpu.atomics=off"}, settings)
	assert.Regexp(t, `\nsleepers.* 0.67× \(0.67–0.67\) +0.67× .* 0.75× `, out.String())
	assert.Contains(t, out.String(), "\narm64-llsc  2.33×")
	assert.LessOrEqual(t, strings.Count(out.String(), "\n"), 30)
}

func TestCPUProfile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cpu.prof")
	assert.Contains(t, briefly(t, "-workloads", "tiny-1", "-contenders", "forage", "-cpuprofile", path), "tiny-1")
	profile, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.NotEmpty(t, profile)
}

func TestBadFlagsAreNamed(t *testing.T) {
	for args, want := range map[string]string{
		"-workloads tiny-2":             `nothing is named "tiny-2"`,
		"-contenders forage,":           `nothing is named ""`,
		"-rows loop-[":                  `nothing is named "loop-["`,
		"-procs 2,0":                    `"0" is not a number from 1 to`,
		"-rounds 0":                     "-rounds is 0",
		"-scale NaN":                    "-scale is NaN",
		"-runs 0":                       "-runs is 0",
		"-rows burst -columns For":      "nothing in common",
		"-suites scans -rows burst":     "nothing in common",
		"-docs . -rows burst":           "goes only with",
		"-docs . -suites scans":         "no table of scans",
		"-against=":                     "-against needs a revision",
		"-against HEAD -cpuprofile x":   "cannot be used with -cpuprofile",
		"-ablate -procs 1":              "only with -rows",
		"narrow":                        `unexpected argument "narrow"`,
		"-task -1us":                    "-task is -1µs",
		"-limit -2":                     "-limit is -2",
		"-callers 0":                    "-callers is 0",
		"-callers 1000 -wait 1000":      "-wait is 1000",
		"-sleep 1s -limit 1 -callers 9": "one turn would take 9s",
		"-task 1us -rows burst":         "a shape of your own",
	} {
		assert.ErrorContains(t, run(strings.Fields(args), io.Discard, io.Discard), want, args)
	}
}

func TestDocsAreRegenerated(t *testing.T) {
	if testing.Short() {
		t.Skip("starts a process for every row")
	}
	root := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(root, "docs"), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(root, pages[overviewSuite]), must(os.ReadFile("../"+pages[overviewSuite])), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(root, pages[everydaySuite]), nil, 0o644))
	var out strings.Builder
	assert.ErrorContains(t, run([]string{"-docs", root}, &out, io.Discard), "README.md: want one <!-- bench:everyday -->")
	assert.Empty(t, out.String(), "nothing is measured first")

	require.NoError(t, os.WriteFile(filepath.Join(root, pages[everydaySuite]), must(os.ReadFile("../"+pages[everydaySuite])), 0o644))
	briefly(t, "-docs", root)
	for suite, want := range map[string]string{
		everydaySuite: `(?s)whose 31 speed-ups.*os.Stat \| 2 / 10 / 100 \| [0-9.]+ / .*at scale 0.001`,
		overviewSuite: "(?s)```text\n[^\n]*at scale 0.001.*\nsleepers.*\nGOMAXPROCS=1 .*generic deque",
	} {
		assert.Regexp(t, want, string(must(os.ReadFile(filepath.Join(root, pages[suite])))))
	}
}
