package main

import (
	"flag"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var switchOff = flag.Bool("switch-off", false, "also compile the library without each mechanism, and require its test to fail")

func TestEachMechanismHasASwitchARowAndATest(t *testing.T) {
	for _, m := range mechanisms {
		t.Run(m.name, func(t *testing.T) {
			overlay, err := m.overlay(t.TempDir())
			require.NoError(t, err)
			assert.Len(t, plan{}.only(m.row).jobs(), 1)
			if *switchOff {
				out, _ := exec.CommandContext(t.Context(), "go", "-C", library, "test", overlay, "-vet=off", "-run", "^"+m.test+"$", ".").CombinedOutput()
				assert.Contains(t, string(out), "--- FAIL: "+m.test)
			}
		})
	}
}
