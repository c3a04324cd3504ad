//go:build !explore

package batchlock

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// A late access by the runner is a report under -race.
func TestLockMayBeOverwrittenAfterTheLastDo(t *testing.T) {
	var l Lock
	count := 0
	for range 5000 {
		l.Go(func() { count++ })
		l.Do(func() { count++ })
		l = Lock{}
	}
	assert.Equal(t, 10_000, count)
}
