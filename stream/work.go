package stream

// work runs items until none is left or the turn ends. It is called with mu held,
// and unlocks it. However it ends, it calls leave under mu.
func (s *stream[T, R]) work(leave func()) {
	var seg *segment[T, R]
	var i int64
	calling := false
	defer func() {
		value := recover()
		if calling {
			s.mu.Lock()
			seg.workers--
			s.crash(seg, i, value)
		}
		leave()
		s.review()
		s.mu.Unlock()
		s.helpers.Done()
	}()
	// A worker begins with the oldest item. If it is back within the turn, items are
	// short, and it does better to keep apart from the others.
	turn := s.turn.Load()
	for apart := false; turn == s.turn.Load() && s.ctx.Err() == nil; apart = true {
		seg, i = s.pick(s.cut.Load(), apart)
		if seg == nil {
			return
		}
		seg.workers++
		s.setTimer()
		s.review()
		s.mu.Unlock()
		calling = true
		err := s.drain(seg, &i, turn)
		calling = false
		s.mu.Lock()
		seg.workers--
		if err != nil {
			s.fail(seg, i, err)
		}
	}
}

// drain runs item *i of seg, which the caller has claimed, and then as many more of
// seg as it can claim within the turn. It keeps *i at the item that is running.
func (s *stream[T, R]) drain(seg *segment[T, R], i *int64, turn int64) (err error) {
	var filled int64
	for ok := true; ok && seg.base+*i < s.cut.Load() && s.ctx.Err() == nil; *i, ok = seg.claim(&filled) {
		it, ctx := &seg.items[*i], s.ctx
		if s.ordered {
			it.ctx.Context = ctx
			ctx = &it.ctx
		}
		it.out, err = s.f(ctx, take(&it.in))
		if err != nil {
			return err
		}
		if s.ordered && it.state.Swap(done) == awaited {
			s.ready.send()
		}
		if s.turn.Load() != turn {
			break
		}
	}
	return nil
}
