//go:build !explore

package prim

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
)

// The count is plain memory, so under -race this also checks the order.
func TestParkersPassATurnBackAndForth(t *testing.T) {
	for name, pair := range map[string]*[2]Parker{"zero": {}, "new": {NewParker(), NewParker()}} {
		t.Run(name, func(t *testing.T) {
			const rounds = 20_000
			count := 0
			go func() {
				for range rounds {
					pair[0].Park()
					count++
					pair[1].Unpark()
				}
			}()
			for range rounds {
				count++
				pair[0].Unpark()
				pair[1].Park()
			}
			assert.Equal(t, 2*rounds, count)
		})
	}
}

func TestZeroParkerServesBubbleAfterBubble(t *testing.T) {
	var p Parker
	for range 3 {
		synctest.Test(t, func(t *testing.T) {
			p.Unpark()
			p.Park()
			woke := false
			go func() { p.Park(); woke = true }()
			synctest.Wait()
			assert.False(t, woke)
			p.Unpark()
			synctest.Wait()
			assert.True(t, woke)
		})
	}
}
