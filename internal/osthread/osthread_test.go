package osthread

import (
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage/forage/internal/prim"
)

// searchedOnImport is set after the package is initialized, and before any test runs.
var searchedOnImport bool

func init() { searchedOnImport = lockedWord != notFound }

func forgetSearch() { search, lockedWord = sync.Once{}, notFound }

func TestImportDoesNotSearch(t *testing.T) { assert.False(t, searchedOnImport) }

// If a release of Go makes this fail, groups are still safe, but share no goroutines.
func TestTheFirstCallerMayBeLockedAndInABubble(t *testing.T) {
	forgetSearch()
	synctest.Test(t, func(t *testing.T) {
		runtime.LockOSThread()
		assert.True(t, MayBeLocked())
		runtime.UnlockOSThread()
		assert.Equal(t, !haveAsm, MayBeLocked())
	})
	assert.Equal(t, haveAsm, Visible())
}

func TestLocksAreCountedAndKept(t *testing.T) {
	if !haveAsm || prim.Exploring {
		t.Skip("this build cannot see locks, or can pin only in the explorer")
	}
	for n := range 4 {
		assert.Equal(t, n, Locks())
		runtime.LockOSThread()
	}
	thread := word(lockedWord)
	for n := 4; n > 0; n-- {
		assert.Equal(t, n, Locks())
		assert.Equal(t, thread, word(lockedWord))
		runtime.UnlockOSThread()
	}
	assert.False(t, MayBeLocked())
}

func TestAnUnclearLayoutIsNotGuessed(t *testing.T) {
	if !haveAsm {
		t.Skip("this build cannot see locks")
	}
	require.True(t, Visible())
	at := func(places ...int) func(int) uintptr {
		return func(i int) uintptr {
			if slices.Contains(places, i) {
				return word(lockedWord)
			}
			return uintptr(i % 2)
		}
	}
	assert.Equal(t, 3, find(at(3)))
	assert.Equal(t, notFound, find(at()))
	assert.Equal(t, notFound, find(at(3, 8)))
}

func TestTheSearchSurvivesPreemption(t *testing.T) {
	if !haveAsm {
		t.Skip("this build cannot see locks")
	}
	require.True(t, Visible())
	assert.Equal(t, lockedWord, find(func(i int) uintptr {
		if i == 0 {
			runtime.Gosched()
		}
		return word(i)
	}))
}
