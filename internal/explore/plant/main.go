// Plant shows that the explorer can fail. It builds the scenarios with known bugs
// in the code, turns on one at a time, and requires the explorer to catch each
// under -short and to reproduce it from the schedule that it printed.
//
// Run it in the module's root, with the names of the bugs or none for all:
//
//	go run ./internal/explore/plant [name...]
package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/forage/forage/internal/graft"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "plant:", err)
		os.Exit(1)
	}
}

func run(names []string) error {
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "forage-plant-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	tests, err := build(dir, chosen)
	if err != nil {
		return err
	}

	missed := 0
	for _, b := range chosen {
		verdict, err := b.hunt(tests[b.pkg()])
		if err != nil {
			missed++
			verdict = "NOT CAUGHT: " + err.Error()
		}
		fmt.Printf("%-30s %s\n", b.name, verdict)
	}
	if missed > 0 {
		return fmt.Errorf("%d of %d bugs were not caught", missed, len(chosen))
	}
	fmt.Printf("caught all %d\n", len(chosen))
	return nil
}

func choose(names []string) ([]bug, error) {
	if len(names) == 0 {
		return bugs, nil
	}
	var chosen []bug
	for _, name := range names {
		i := slices.IndexFunc(bugs, func(b bug) bool { return b.name == name })
		if i < 0 {
			return nil, fmt.Errorf("no bug is called %q; see internal/explore/plant/bugs.go", name)
		}
		chosen = append(chosen, bugs[i])
	}
	return chosen, nil
}

// build compiles the tests of each package that has a bug, once for all its bugs,
// and makes sure that it takes a bug to fail their scenarios.
func build(dir string, chosen []bug) (tests map[string]string, err error) {
	if _, err := os.Stat("internal/explore/plant"); err != nil {
		return nil, fmt.Errorf("not in the module's root: %w", err)
	}
	var edits []graft.Edit
	for _, b := range chosen {
		edits = append(edits, graft.Edit{Name: b.name, File: b.file, Old: b.right, New: b.wrong})
	}
	overlay, err := graft.WriteOverlay(dir, edits)
	if err != nil {
		return nil, err
	}
	scenarios := map[string][]string{}
	for _, b := range chosen {
		scenarios[b.pkg()] = append(scenarios[b.pkg()], b.pattern())
	}
	tests = map[string]string{}
	for pkg, patterns := range scenarios {
		tests[pkg] = filepath.Join(dir, fmt.Sprint(len(tests), ".exe"))
		compile := exec.Command("go", "test", "-c", "-tags=explore", "-vet=off", "-overlay", overlay, "-o", tests[pkg], pkg)
		if out, err := compile.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("the bugs do not compile: %w\n%s", err, out)
		}
		if out, err := runTests(tests[pkg], "", strings.Join(patterns, "|")); err != nil {
			return nil, fmt.Errorf("the scenarios fail with no bug turned on: %w\n%s", err, out)
		}
	}
	return tests, nil
}

// runTests runs the scenarios that match pattern with the named bug turned on.
func runTests(tests, bug, pattern string, flags ...string) (string, error) {
	cmd := exec.Command(tests, append(flags, "-test.short", "-test.failfast", "-test.timeout=5m", "-test.run", pattern)...)
	cmd.Env = append(os.Environ(), graft.Switch+"="+bug)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

var report = regexp.MustCompile(`(?s)schedules: (\d+), random: (\d+)[^\n]*\n[^\n]*` +
	`explorer found: ([^\n]*).*-run '([^']*)' -explore.replay (\S+)`)

// hunt runs the scenario with b turned on, replays the failure, and says how the
// explorer caught it.
func (b bug) hunt(tests string) (verdict string, err error) {
	out, err := runTests(tests, b.name, b.pattern())
	if err == nil {
		return "", fmt.Errorf("%s passes", b.pattern())
	}
	m := report.FindStringSubmatch(out)
	if m == nil {
		return "", fmt.Errorf("the test failed without the explorer's report:\n%s", out)
	}
	runs, random, message, scenario, schedule := m[1], m[2], m[3], m[4], m[5]
	if out, err := runTests(tests, b.name, scenario, "-explore.replay", schedule); err == nil || !strings.Contains(out, message) {
		return "", fmt.Errorf("schedule %s does not reproduce %q:\n%s", schedule, message, out)
	}
	if random != "0" {
		runs = random + " at random"
	}
	return fmt.Sprintf("%s, schedule %s: %.70s", strings.NewReplacer("^", "", "$", "").Replace(scenario), runs, message), nil
}

func (b bug) pattern() string {
	return "^TestExplore" + strings.ReplaceAll(b.scenario, "/", "$/^") + "$"
}

// pkg returns the package whose scenarios must catch b.
func (b bug) pkg() string {
	switch dir := filepath.ToSlash(filepath.Dir(b.file)); {
	case strings.HasPrefix(b.file, "deque"), dir == "errgroup", dir == "internal/faa":
		return "./" + dir
	}
	return "./internal/explore/scenes" // The rest are explored through the pool.
}
