// Package locks compares batchlock.Lock with its rivals: sync.Mutex, and a
// goroutine that serves a channel.
//
//	go test ./locks -run '^$' -bench . -benchtime 5x
//
// An iteration is a round in which every contender has a turn, and each figure
// is the median over the rounds.
package locks
