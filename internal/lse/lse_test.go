package lse

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLSEIsRefusedOnPhones(t *testing.T) {
	for goos, want := range map[string]bool{"linux": true, "darwin": true, "freebsd": true, "android": false, "ios": false} {
		for _, godebug := range []string{"", "cpu.atomics=on"} {
			assert.Equal(t, want, mayUseLSE(goos, godebug), "%s with GODEBUG=%s", goos, godebug)
		}
	}
}

func TestLSEFollowsGODEBUG(t *testing.T) {
	for godebug, want := range map[string]bool{
		"cpu.atomics=off":                  false,
		"cpu.all=off":                      false,
		"gctrace=1,,cpu.atomics=off,":      false,
		"cpu.atomics=on,cpu.all=off":       false,
		"cpu.all=off,cpu.aes=on":           false,
		"cpu.atomics=off,cpu.atomics=true": false, // the runtime skips a value that it does not know
		"cpu.all=off,cpu.atomics=on":       true,
		"cpu.atomics=off,cpu.all=on":       true,
		"cpu.aes=off":                      true,
		"cpu.atomics":                      true,
		"cpu.atomics=0":                    true,
		"xcpu.atomics=off":                 true,
		"gctrace=1, cpu.atomics=off":       true,
	} {
		assert.Equal(t, want, mayUseLSE("linux", godebug), "GODEBUG=%s", godebug)
	}
}
