package foragehttp

import (
	"sync"
	"sync/atomic"

	"github.com/forage/forage"
)

// A share is the sub-pool of one key, for as long as the key has requests.
type share struct {
	id       shareID
	sub      *forage.Pool
	requests atomic.Int64 // never rises from 0; written by joinShare and leave
}

type shareID struct {
	pool forage.Pool
	key  string
}

// shares maps each shareID to its *share. It is not a handler's own, or a key would get a
// share for each route. Unlike a map, a sync.Map gives its memory back as it empties.
var shares sync.Map

// joinShare counts a request in the key's share of pool. The caller must leave it.
func joinShare(pool *forage.Pool, key string) (*share, error) {
	id := shareID{*pool, key}
	for {
		if found, ok := shares.Load(id); ok {
			s := found.(*share)
			if n := s.requests.Load(); n == 0 {
				shares.CompareAndDelete(id, s) // as its last request is about to
			} else if s.requests.CompareAndSwap(n, n+1) {
				return s, nil
			}
			continue
		}
		sub, err := pool.Sub(0)
		if err != nil {
			return nil, err
		}
		s := &share{id: id, sub: sub}
		s.requests.Store(1)
		if _, found := shares.LoadOrStore(id, s); !found {
			return s, nil
		}
	}
}

func (s *share) leave() {
	if s.requests.Add(-1) == 0 {
		shares.CompareAndDelete(s.id, s)
	}
}
