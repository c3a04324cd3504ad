//go:build !explore && !census && !race && !purego && amd64

package contract

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The facade costs nothing only if its atomics inline where the scheduler is
// instantiated, which is in the user's program.
func TestAtomicsInlineInAProgram(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil || testing.Short() {
		t.Skip("runs the compiler")
	}
	program := filepath.Join(t.TempDir(), "program")
	out, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, "../../examples/checksum").CombinedOutput()
	require.NoError(t, err, "%s", out)
	out, err = exec.CommandContext(t.Context(), "go", "tool", "objdump", "-s", `forage\.\(\*(scheduler|deque)\[go.shape`, program).CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Contains(t, string(out), "forage.publishAsm")
	assert.NotRegexp(t, `CALL sync/atomic\.\(\*(Int64|Uint64|Bool)\)`, string(out))
}
