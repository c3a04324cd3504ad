//go:build explore

package batchlock

import "github.com/forage/forage/internal/prim"

// The explorer cannot see a sync.Cond, and has no bubbles to keep apart.
type parker struct{ prim.Parker }

func (p *parker) init() { p.Parker = prim.NewParker() }
