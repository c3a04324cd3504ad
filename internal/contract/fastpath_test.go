package contract

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/cpu"

	"github.com/forage/forage"
)

// With FORAGE_WANT_PATH, a run under an emulated CPU proves that it has tested
// the path it was meant to.
func TestFastPath(t *testing.T) {
	want := os.Getenv("FORAGE_WANT_PATH")
	if want == "" {
		want = pathOfBuild(t)
	}
	require.Equal(t, want, forage.FastPath())
}

func pathOfBuild(t *testing.T) string {
	switch {
	case raceBuild || puregoBuild:
		return "generic"
	case runtime.GOARCH == "amd64":
		return "amd64"
	case runtime.GOARCH != "arm64":
		return "generic"
	case runtime.GOOS == "android" || runtime.GOOS == "ios":
		return "arm64-llsc"
	case strings.Contains(os.Getenv("GODEBUG"), "cpu."):
		t.Skip("GODEBUG changes the CPU's features: set FORAGE_WANT_PATH")
	case runtime.GOOS == "darwin" || cpu.ARM64.HasATOMICS: // Every Mac has LSE.
		return "arm64-lse"
	}
	return "arm64-llsc"
}
