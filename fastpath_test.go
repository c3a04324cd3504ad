package forage_test

import (
	"cmp"
	"os"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/cpu"

	"github.com/forage/forage"
)

// With FORAGE_WANT_PATH, a run under an emulated CPU proves that it has tested
// the path it was meant to.
func TestFastPath(t *testing.T) {
	require.Equal(t, cmp.Or(os.Getenv("FORAGE_WANT_PATH"), pathOfBuild()), forage.FastPath())
}

func pathOfBuild() string {
	switch {
	case raceBuild || puregoBuild:
		return "generic"
	case runtime.GOARCH == "amd64":
		return "amd64"
	case runtime.GOARCH != "arm64":
		return "generic"
	case cpu.ARM64.HasATOMICS:
		return "arm64-lse"
	}
	return "arm64-llsc"
}
