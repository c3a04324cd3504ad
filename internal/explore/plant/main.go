// Plant shows that the explorer can fail. It plants known bugs in a temporary
// copy of the module, one at a time, and requires the explorer to catch each
// and to reproduce it from the schedule that it printed.
//
// Run it in the module's root, with the names of the bugs or none for all:
//
//	go run ./internal/explore/plant [name...]
package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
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
	if err := copyModule(dir); err != nil {
		return err
	}
	if err := passesUnchanged(dir, chosen); err != nil {
		return err
	}

	missed := 0
	for _, b := range chosen {
		verdict, err := b.try(dir)
		if err != nil {
			missed++
			verdict = "NOT CAUGHT: " + err.Error()
		}
		fmt.Printf("%-26s %s\n", b.name, verdict)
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

// copyModule copies the root module to dir. Of the tests it takes only the
// explorer's, so that nothing else can catch a bug.
func copyModule(dir string) error {
	if _, err := os.Stat("internal/explore/plant"); err != nil {
		return fmt.Errorf("not in the module's root: %w", err)
	}
	return filepath.WalkDir(".", func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name := d.Name()
		if d.IsDir() {
			_, err := os.Stat(filepath.Join(path, "go.mod"))
			if path != "." && (err == nil || name[0] == '.') {
				return fs.SkipDir
			}
			return os.MkdirAll(filepath.Join(dir, path), 0o700)
		}
		source := slices.Contains([]string{".go", ".s", ".h", ".mod", ".sum"}, filepath.Ext(name))
		if !source || strings.HasSuffix(name, "_test.go") && !strings.HasPrefix(name, "explore") {
			return nil
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, path), data, 0o600)
	})
}

// passesUnchanged makes sure that it takes a bug to fail these scenarios.
func passesUnchanged(dir string, chosen []bug) error {
	var scenarios []string
	for _, b := range chosen {
		scenarios = append(scenarios, b.pattern())
	}
	if out, err := goTest(dir, "-short", "-run", strings.Join(scenarios, "|"), ".", "./internal/faa"); err != nil {
		return fmt.Errorf("the scenarios fail with no bug planted: %w\n%s", err, out)
	}
	return nil
}

func goTest(dir string, args ...string) (string, error) {
	return command(dir, "go", append([]string{"test", "-tags=explore", "-trimpath", "-vet=off"}, args...)...)
}

func command(dir, name string, args ...string) (string, error) {
	cmd := exec.Command(name, args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GOWORK=off")
	out, err := cmd.CombinedOutput()
	return string(out), err
}

var report = regexp.MustCompile(`(?s)schedules: (\d+), random: (\d+)[^\n]*\n[^\n]*` +
	`explorer found: ([^\n]*).*-run '([^']*)' -explore.replay (\S+)`)

// try plants b in dir, says how the explorer caught it, and takes it out again.
func (b bug) try(dir string) (verdict string, err error) {
	file := filepath.Join(dir, b.file)
	source, err := os.ReadFile(file)
	if err != nil {
		return "", err
	}
	if n := strings.Count(string(source), b.right); n != 1 {
		return "", fmt.Errorf("it no longer applies: %s has %q %d times, not once", b.file, b.right, n)
	}
	defer func() { err = errors.Join(err, os.WriteFile(file, source, 0o600)) }()
	if err := os.WriteFile(file, []byte(strings.Replace(string(source), b.right, b.wrong, 1)), 0o600); err != nil {
		return "", err
	}
	return b.hunt(dir)
}

// hunt runs the scenario on the code in dir, and replays the failure.
func (b bug) hunt(dir string) (verdict string, err error) {
	tests := filepath.Join(dir, "planted.exe")
	if out, err := goTest(dir, "-c", "-o", tests, "./"+filepath.ToSlash(filepath.Dir(b.file))); err != nil {
		return "", fmt.Errorf("it does not compile: %w\n%s", err, out)
	}
	out, err := command(dir, tests, "-test.failfast", "-test.timeout=5m", "-test.run", b.pattern())
	if err == nil {
		return "", fmt.Errorf("%s passes", b.pattern())
	}
	m := report.FindStringSubmatch(out)
	if m == nil {
		return "", fmt.Errorf("the test failed without the explorer's report:\n%s", out)
	}
	runs, random, message, scenario, schedule := m[1], m[2], m[3], m[4], m[5]
	if out, err := command(dir, tests, "-test.run", scenario, "-explore.replay", schedule); err == nil || !strings.Contains(out, message) {
		return "", fmt.Errorf("schedule %s does not reproduce %q:\n%s", schedule, message, out)
	}
	if random != "0" {
		runs = random + " at random"
	}
	return fmt.Sprintf("%s, schedule %s: %.70s", strings.Trim(scenario, "^$"), runs, message), nil
}

func (b bug) pattern() string {
	return "^TestExplore" + strings.ReplaceAll(b.scenario, "/", "$/^") + "$"
}
