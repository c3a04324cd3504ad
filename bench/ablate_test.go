package main

import (
	"flag"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage/internal/graft"
)

var switchOff = flag.Bool("switch-off", false, "also compile the library without each mechanism, and require its test to fail")

func TestEachMechanismHasASwitchARowAndATest(t *testing.T) {
	for _, m := range mechanisms {
		t.Run(m.name, func(t *testing.T) {
			_, err := m.overlay(t.TempDir())
			require.NoError(t, err)
			assert.Len(t, m.job(plan{}).Sides, 1)
		})
	}
}

func TestAMechanismMayLieInAnotherPackage(t *testing.T) {
	m := mechanism{row: "json-2 through errgroup" + onOneP, file: "errgroup/doc.go", on: "package errgroup\n"}
	_, err := m.overlay(t.TempDir())
	require.NoError(t, err)
	j := m.job(plan{procs: 2})
	assert.Equal(t, []any{"json-2", []string{"errgroup"}, 1}, []any{j.Name, j.Sides, j.Procs})
}

func TestEachMechanismsTestFailsWithoutIt(t *testing.T) {
	if !*switchOff {
		t.Skip("compiles the library; give -switch-off")
	}
	root, err := filepath.Abs(library)
	require.NoError(t, err)
	var edits []graft.Edit
	for _, m := range mechanisms {
		edits = append(edits, graft.Edit{Name: m.name, File: filepath.Join(root, m.file), Old: m.on, New: m.off})
	}
	overlay, err := graft.WriteOverlay(t.TempDir(), edits)
	require.NoError(t, err)
	programs := make(map[string]string) // by package
	for _, m := range mechanisms {
		dir, test := path.Split(m.test)
		if programs[dir] == "" {
			programs[dir] = filepath.Join(t.TempDir(), "tests")
			_, err = output(root, "go", "test", "-c", "-vet=off", "-overlay", overlay, "-o", programs[dir], "./"+dir)
			require.NoError(t, err)
		}
		run := exec.CommandContext(t.Context(), programs[dir], "-test.run", "^"+test+"$")
		run.Dir, run.Env = filepath.Join(root, dir), append(os.Environ(), graft.Switch+"="+m.name)
		out, _ := run.CombinedOutput() // The output says more than the status.
		assert.Contains(t, string(out), "--- FAIL: "+test, "without %s", m.name)
	}
}
