package stream

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPickKeepsWorkersApartButLeavesNoItem(t *testing.T) {
	first, second := &run[int, int]{workers: 1}, &run[int, int]{base: runLen}
	first.filled.Store(runLen)
	second.filled.Store(2)
	q := queue[int, int]{open: []*run[int, int]{first, second}}
	pick := func(cut int64, apart bool) int64 {
		if r, i := q.pick(cut, apart); r != nil {
			return r.base + i
		}
		return -1
	}
	assert.EqualValues(t, 0, pick(never, false), "the oldest")
	assert.EqualValues(t, runLen, pick(never, true), "a run with no worker")
	assert.EqualValues(t, 1, pick(runLen, true), "nothing past the cut")
	second.workers++
	assert.EqualValues(t, 2, pick(never, true), "the oldest, if every run has a worker")
	assert.EqualValues(t, -1, pick(3, true))
}
