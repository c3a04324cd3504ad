package main

import (
	"time"

	"golang.org/x/sys/windows"
)

// processCPU returns the user and system time of all threads so far.
func processCPU() time.Duration {
	var created, exited, kernel, user windows.Filetime
	check(windows.GetProcessTimes(windows.CurrentProcess(), &created, &exited, &kernel, &user))
	ticks := func(t windows.Filetime) int64 { return int64(t.HighDateTime)<<32 | int64(t.LowDateTime) }
	return time.Duration(ticks(kernel)+ticks(user)) * 100 * time.Nanosecond
}
