package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCompareAlternatesAndPairsTheRuns(t *testing.T) {
	order, jobs := "", []job{{Name: "narrow", Sides: []string{"forage"}}}
	taking := func(name string, values ...float64) runner {
		return func(job) (samples, error) {
			order += name
			return samples{"forage": scores(values[strings.Count(order, name)-1])}, nil
		}
	}
	var out strings.Builder
	require.NoError(t, compare(table{&out, []int{0}}, jobs, 3, "", [2]runner{taking("o", 100, 400, 200), taking("n", 50, 100, 150)}))
	assert.Equal(t, "onnoon", order)
	assert.Equal(t, "narrow  forage    200 ns  100 ns  0.50× (0.25–0.75)  time; most 400 / 150\n", out.String())

	crashing := func(job) (samples, error) { return nil, errors.New("crashed") }
	assert.EqualError(t, compare(table{}, jobs, 1, "", [2]runner{taking("x", 1), crashing}), "the second build: crashed")
}

// The commit's program is not Go, and only its library knows the figure.
func TestAgainstRunsPresentRowsOnTheCommitsLibrary(t *testing.T) {
	root := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(root, "bench"), 0o755))
	write := func(name, text string) {
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o644))
	}
	write("go.mod", "module lib\n")
	write("lib.go", `package lib; const Nanos = "4321e6"`)
	write("bench/main.go", "not Go")
	for _, args := range [][]string{{"init"}, {"add", "."}, {"-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-m", "old"}} {
		must(output(root, "git", args...))
	}
	write("lib.go", "not committed, and not Go")
	write("bench/main.go", `package main; import ("lib"; "os")
		func main() { os.Stdout.WriteString("{\"Submit\": [[{\"Value\": " + lib.Nanos + "}]]}") }`)
	t.Chdir(filepath.Join(root, "bench"))

	assert.Contains(t, briefly(t, "-against", "HEAD", "-rows", "json-2", "-columns", "Submit", "-runs", "1"), "4,321 ms")
	for _, revision := range []string{"no-such-commit", "--list"} {
		assert.ErrorContains(t, run([]string{"-against", revision}, io.Discard, io.Discard), `building "`+revision+`": git archive`)
	}
}
