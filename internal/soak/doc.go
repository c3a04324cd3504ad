// Package soak holds the long-running checks of the pool. It has only tests.
//
// TestSoak runs short, blocking and panicking tasks while the pools are tuned,
// released and rebooted, GOMAXPROCS moves between 1 and 64, and the collector
// runs at GOGC=1. Some pools have sub-pools, priorities, shedding and callers of
// Do. It takes a few seconds unless told otherwise:
//
//	go test ./internal/soak -v -run 'TestSoak$' -soak.duration 10m -timeout 0
//	go test ./internal/soak -v -run 'TestSoak$' -soak.tasks 1000000000 -timeout 0
//
// TestSoakFlood looks for lost wake-ups. It fills pools with short waves of empty
// tasks, by all ways in at once, and nothing disturbs a pool while a wave ends:
//
//	go test ./internal/soak -v -run Flood -cpu 1,2,8 -soak.duration 5m -timeout 0
//
// BenchmarkBlocked holds 1,000,000 blocked tasks at once, which needs about
// 3 GiB, and compares what each costs with what each of 100,000 does:
//
//	go test ./internal/soak -run '^$' -bench Blocked -benchtime 3x
package soak
