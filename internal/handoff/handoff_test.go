//go:build !explore

package handoff

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWaitReturnsWhenTheLastCallerHasRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w Woken
		for callers := range 4 { // The same Woken serves each round.
			for range callers {
				w.Add()
			}
			require.EqualValues(t, callers, w.Len())
			returned := make(chan struct{}, 1)
			go func() { w.Wait(); returned <- struct{}{} }()
			for range callers {
				synctest.Wait()
				require.Empty(t, returned, "%d callers", callers)
				w.Done()
			}
			<-returned
		}
	})
}

func TestCallersThatRunEarlyLeaveNoWakeUpBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w Woken
		w.Add()
		w.Done()
		w.Wait()
		w.Add()
		returned := make(chan struct{}, 1)
		go func() { w.Wait(); returned <- struct{}{} }()
		synctest.Wait()
		assert.Empty(t, returned)
		w.Done()
	})
}

func TestANilWokenHasNoCallers(t *testing.T) { assert.Zero(t, (*Woken)(nil).Len()) }
