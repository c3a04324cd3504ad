package main

// A bug is a small edit that a careless change to the scheduler might make.
type bug struct {
	name         string
	scenario     string // the test that must catch it, without "TestExplore"
	file         string
	right, wrong string // right occurs once in file
}

var bugs = []bug{
	// Waking and parking workers.
	{"no-recheck-before-parking", "ParkAgainstSubmit", "idle.go",
		"c.recheck() // This may", "// This may"},
	{"no-successor-woken", "Barrier/warm", "search.go",
		"} else if searched {", "} else if false {"},
	{"no-recheck-after-panic", "Panic/queued_task", "worker.go",
		"c.freed(p)\n\tc.recheck()", "c.freed(p)"},
	{"sleepers-before-workers", "ExpiryAgainstSubmit", "idle.go",
		"c.resign(int64(n))\n\t\tl.counts.Add(int64(-n) * oneSleeper)",
		"l.counts.Add(int64(-n) * oneSleeper)\n\t\tc.resign(int64(n))"},
	{"silent-put-back", "Join/beside_a_task", "join_invite.go",
		"c.notify() // The last", "// The last"},

	// Admission and blocked submitters.
	{"closed-apart-from-admit", "ReleaseAgainstSubmit", "admit.go",
		"c.mu.Lock()\n\tmayWait = mayWait && c.roomToWait()\n\tswitch {\n\tcase c.closed.Load():",
		"closed := c.closed.Load()\n\tc.mu.Lock()\n\tmayWait = mayWait && c.roomToWait()\n\tswitch {\n\tcase closed:"},
	{"release-keeps-permits", "ReleaseAgainstSubmit", "lifecycle.go",
		"c.shutAll()\n\tc.closed.Store(true)", "c.closed.Store(true)"},
	{"shrink-keeps-permits", "Tune/shrink", "lifecycle.go",
		"c.shutAll()\n\tc.resize(size)", "c.resize(size)"},
	{"wanted-after-recall", "BlockAgainstCompletion/one_slot", "waiters.go",
		"c.wanted.Swap(true)", "defer c.wanted.Swap(true)"},
	{"cancel-drops-baton", "Cancel/ahead_of_a_waiter", "waiters.go",
		"if w.baton {", "if w.baton && ctx.Err() == nil {"},
	{"cancel-beats-admission", "Cancel/against_completion", "waiters.go",
		"w.Park() //", "w.Park()\n\t\t\tw.err = ctx.Err() //"},
	{"waiters-never-late", "NoWaiterStarves", "waiters.go",
		"w.due != 0 && c.clock.Now() < w.due", "true"},
	{"watched-after-test", "Wait/twice", "watch.go",
		"if met() {", "c.watched.Store(false)\n\tdone := met()\n\tc.watched.Store(true)\n\tif done {"},
	{"backlog-ignores-shrink", "Backlog/shrink", "worker.go",
		"c.crowded.Load() && c.giveUp(task)", "false"},

	// Join and For.
	{"asked-before-next", "JoinLoop/recall_against_the_owner", "join_deal.go",
		"h.next.Swap(i + 1) // not Store, which qemu lets a later load pass\n\t\t}\n\t\tif h.asked.Load() &&",
		"_ = i\n\t\t}\n\t\tasked := h.asked.Load()\n\t\tif h.next.Swap(i + 1); asked &&"},
	{"owner-not-asked", "JoinLoop/recall_against_the_owner", "join_deal.go",
		"h.asked.Swap(true)", "defer h.asked.Swap(true)"},
	{"run-claimed-unlocked", "JoinLoop/blocked_in_a_run", "join_deal.go",
		"h.mu.Lock()\n\tdefer h.mu.Unlock()", ""},
	{"helpers-invite-nobody", "JoinLoop/helpers_invite_helpers", "join_for.go",
		"l.invitations.accept()", ""},
	{"invitations-counted-late", "JoinLoop/helpers_invite_helpers", "join_invite.go",
		"v.out.Add(int64(paid - 1))", "defer v.out.Add(int64(paid - 1))"},
	{"standing-unserved", "JoinStanding/against_a_completion", "join_invite.go",
		"c.serve(&served)", ""},
	{"sweep-keeps-slot", "JoinStanding/in_a_backlog", "join_invite.go",
		"p.finish()\n\t\tp.unpin()", "p.unpin()"},

	// Queues.
	{"slot-read-before-claim", "Deque", "deque.go",
		"h, busy := victim.grab(min(limit, d.room(d.load())+1))",
		"early := *victim.slot(victim.load().head())\n\tdefer func() { task = early }()\n\t" +
			"h, busy := victim.grab(min(limit, d.room(d.load())+1))"},
	{"push-over-held-slots", "Deque", "deque.go",
		"w.len() - w.held()", "w.len()"},
	{"pop-forgets-the-thief", "Deque", "deque_generic.go",
		"oneHead - oneLen + oneHeld", "oneHead - oneLen"},
	{"neglected-deque", "NoTaskStarves/on_another_P", "worker.go",
		"if victim != nil {", "if victim != nil && false {"},
	{"store-into-spoilt-cell", "TwoConsumers", "internal/faa/faa.go",
		"s.cells[i].CompareAndSwap(nil, item)", "s.cells[i].Store(item); true"},
}
