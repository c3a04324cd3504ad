//go:build gc && !purego && !race && !explore && !census

package forage

import (
	"os"
	"runtime"

	"github.com/klauspost/cpuid/v2"
	"golang.org/x/sys/cpu"
)

// useLSE makes deque_arm64.s use the atomic instructions of ARMv8.1 instead of
// loops of exclusive loads and stores.
var useLSE = detectLSE()

func detectLSE() bool {
	if !mayUseLSE(runtime.GOOS, os.Getenv("GODEBUG")) {
		return false
	}
	switch runtime.GOOS {
	case "linux", "darwin", "freebsd":
		return cpuid.CPU.Supports(cpuid.ATOMICS)
	default: // cpuid has no way to ask.
		return cpu.ARM64.HasATOMICS
	}
}

func pathName() string {
	if useLSE {
		return "arm64-lse"
	}
	return "arm64-llsc"
}
