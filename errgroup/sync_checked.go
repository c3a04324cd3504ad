//go:build explore || census || race

package errgroup

import "github.com/forage/forage/internal/prim"

// This is sync.go for the builds that watch synchronisation. They do not see
// that a sync.Cond's Signal happens before the Wait that it ends.

func lockOrStandBack(mu *prim.Mutex) { mu.Lock() }

type bell struct{ parker prim.Parker }

func (b *bell) unlockAndWait(mu *prim.Mutex) {
	b.parker = prim.NewParker() // the last one may be of another synctest bubble
	mu.Unlock()
	b.parker.Park()
}

func (b *bell) ring() { b.parker.Unpark() }
