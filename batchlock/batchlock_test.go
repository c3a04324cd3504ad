//go:build !explore

package batchlock

import (
	"testing"

	"github.com/forage/forage/batchlock/testdata/locktest"
)

func TestLock(t *testing.T) {
	locktest.Run(t, turn, func() locktest.Lock { return new(Lock) })
}
