//go:build !explore

package forage

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/forage/forage/internal/prim"
	"github.com/stretchr/testify/assert"
)

// yields counts how often a worker lingers that runs dry n times, gap apart, if
// each yield brings it found tasks.
func (l *linger) yields(clock *prim.Clock, n int, gap time.Duration, found int) (count int) {
	for range n {
		if time.Sleep(gap); l.dry(clock) {
			l.judge(found)
			count++
		}
	}
	return count
}

func TestLinger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l linger
		clock := prim.NewClock()
		assert.Zero(t, l.yields(&clock, 1000, 2*lingerGap, 1), "work is sparse")
		assert.LessOrEqual(t, l.yields(&clock, 10*lingerProbe, lingerGap/2, 0), 10, "yields bring nothing")
		l.yields(&clock, lingerProbe, lingerGap/2, 1)
		assert.Equal(t, 1000, l.yields(&clock, 1000, lingerGap/2, 1), "yields pay")
		assert.Equal(t, 1000, l.yields(&clock, 1000, 10*lingerGap, 40), "slow yields bring large batches")
		assert.LessOrEqual(t, l.yields(&clock, 1000, 250*lingerGap, 40), lingerReview, "yields have become too slow")
	})
}
