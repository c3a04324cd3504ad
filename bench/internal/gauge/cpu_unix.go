//go:build unix

package gauge

import (
	"time"

	"golang.org/x/sys/unix"
)

// CPU returns the user and system time of all threads so far.
func CPU() time.Duration {
	var used unix.Rusage
	if err := unix.Getrusage(unix.RUSAGE_SELF, &used); err != nil {
		panic(err)
	}
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}
