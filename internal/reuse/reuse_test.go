//go:build !explore

package reuse

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/forage/forage/internal/prim"
)

func TestVerdicts(t *testing.T) {
	assert.True(t, Brisk(100, 100*time.Microsecond))
	assert.False(t, Brisk(100, 2*time.Millisecond))
	assert.False(t, Stalled(0, 10*time.Microsecond))
	assert.True(t, Stalled(0, 55*time.Microsecond))
	assert.True(t, Stalled(2, 55*time.Microsecond))
	assert.False(t, Stalled(50, 55*time.Microsecond))
}

func TestTrustLapses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var trust Trust
		clock := prim.NewClock()
		assert.False(t, trust.Holds(&clock), "at first")
		for range 10 {
			trust.Renew(clock.Now())
			time.Sleep(Lapse / 2)
			assert.True(t, trust.Holds(&clock), "while it is renewed")
		}
		time.Sleep(Lapse)
		assert.False(t, trust.Holds(&clock), "after a pause")
		assert.True(t, trust.Ended())
		trust.Renew(clock.Now())
		trust.Revoke()
		assert.False(t, trust.Holds(&clock), "once revoked")
		trust.Renew(clock.Now() + time.Hour)
		assert.False(t, trust.Holds(&clock), "by another clock")
	})
}
