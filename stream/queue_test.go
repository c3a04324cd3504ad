package stream

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPickKeepsWorkersApartButLeavesNoItem(t *testing.T) {
	first, second := &segment[int, int]{workers: 1}, &segment[int, int]{base: segmentLen}
	first.filled.Store(segmentLen)
	second.filled.Store(2)
	q := queue[int, int]{open: []*segment[int, int]{first, second}}
	pick := func(cut int64, apart bool) int64 {
		if seg, i := q.pick(cut, apart); seg != nil {
			return seg.base + i
		}
		return -1
	}
	assert.EqualValues(t, 0, pick(never, false), "the oldest")
	assert.EqualValues(t, segmentLen, pick(never, true), "a segment with no worker")
	assert.EqualValues(t, 1, pick(segmentLen, true), "nothing past the cut")
	second.workers++
	assert.EqualValues(t, 2, pick(never, true), "the oldest, if every segment has a worker")
	assert.EqualValues(t, -1, pick(3, true))
}
