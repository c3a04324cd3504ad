// Package lse decides whether to use the Large System Extensions of ARMv8.1, whose atomic
// instructions replace loops of exclusive loads and stores.
package lse

import "strings"

// mayUseLSE reports whether to use the atomic instructions of ARMv8.1 on a CPU
// that claims to have them. It refuses where the runtime does, and has no build
// constraint so that it is tested on any machine.
//
// Some Android phones mix cores with and without them, and report the better
// kind. On iOS the runtime does not ask.
func mayUseLSE(goos, godebug string) bool {
	if goos == "android" || goos == "ios" {
		return false
	}
	on := true
	for setting := range strings.SplitSeq(godebug, ",") { // The last one wins.
		switch setting {
		case "cpu.atomics=off", "cpu.all=off":
			on = false
		case "cpu.atomics=on", "cpu.all=on":
			on = true
		}
	}
	return on
}
