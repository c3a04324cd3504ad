package lse

import (
	"os"
	"runtime"

	"github.com/klauspost/cpuid/v2"
	"golang.org/x/sys/cpu"
)

// Usable reports whether this CPU has them, and this program may use them.
func Usable() bool {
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
