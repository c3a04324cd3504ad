package main

// A mechanism is a part of the scheduler that has to earn its place. An edit
// switches it off in a copy of one file, so the shipped build has no switches.
type mechanism struct {
	name    string
	row     string // shows its worth: "tiny-1", "json-2 through errgroup", or either with onOneP
	test    string // fails if the mechanism never acts: "TestA" in the root package, or "errgroup/TestB"
	file    string // from the root: "sched.go" or "errgroup/turn.go"
	on, off string // on occurs once in file
}

func (m mechanism) String() string { return m.name }

var mechanisms = []mechanism{
	{"sharing", "tiny-1", "TestTicksTellShortTasksFromLong", "sched_worker.go",
		"s.shortTasks.Renew(now)", ""},
	{"worker-each", "16x2ms", "TestTasksOfUnknownLengthGetAWorkerEach", "sched_wake.go",
		"for ; n > 0 && k.workers.wake(at); n-- {", "for at.searchers() == 0 && k.workers.wake(at) {"},
	{"throng", "sleep-10ms" + onOneP, "TestASubmitterLimitsItsPendingWakes", "sched_wake.go",
		"most := maxPendingWakes", "most := 1 << 30"},
	{"lapse", "2-after-empty", "TestShortTasksExpireInAPause", "sched_wake.go",
		"at.needsRecheck.set(true)", ""},
	{"stall", "64-straight-after-empty", "TestALateSuccessorWakesAWorkerForEachTask", "sched_wake.go",
		"if wokenAt == 0 || !from.lastWake.wasSlow(wokenAt, now) {", "if true {"},
	{"baton", "crowd", "TestOneWaiterAtATimeIsWoken", "admit_gate.go",
		"if l.IsRoot() && g.allowsOvertaking(r.kind) {", "if false {"},
	{"backup-searcher", latencySuite, "TestAGrowingDequeWakesASecondSearcher", "sched_submit.go",
		"s.workers.wake(at)", ""},
	{"hand-off", "loop-p2-l2-10us-c1", "TestAWorkerSleepsForTheSubmitterThatItAdmits", "sched_handoff.go",
		"case w.submitterGoesFirst(p):", "case false:"},
	{"overtaken", "pair-tail", "TestOvertakenSearchersGetTheirTasks", "sched_search.go",
		"w.at.overtaken.set(true)", ""},
	{"contention", "full-beside-busy", "TestEverySubmitterGoesFirstAfterALostTimeSlice", "sched_handoff.go",
		"return now < c.until", "return false"},
	{"refill-limit", "flood-pools", "TestASubmitterThatWasBlockedWakesFewerWorkers", "sched_wake.go",
		"most = maxPendingWakesWhenFull", ""},
	{"spin-yield", "burst", "TestARetryLoopGivesWayToWorkers", "sched_submit.go",
		"prim.Yield()", ""},
	{"turn", "bystander", "TestAWorkerYieldsWhenItsTurnIsOver", "sched_handoff.go",
		"return now >= w.turnEnds || !contended && w.at.searchers() > enoughSearchers", "return false"},
	{"batch-pop", "behind-busy", "TestBatchSize", "tune.go",
		"return min(queued/max(workers, 1)+1,", "return min(1,"},
	{"adaptive-tick", "nap-beside-long", "TestIntervalFollowsTaskTime", "sched_ticker.go",
		"if !p.ranDry && !p.fixed {", "if false {"},
	{"overflow-queue", "tree", "TestOverflowPassesThroughNoLock", "inject_shared.go",
		"s.overflow.Push(b)\n\ts.overflowed.Add(int64(n))", "s.inject.link(b)"},
	{"assembly", "tiny-1", "TestProcsUseTheAssembly", "sched_proc.go",
		"haveAsm && !s.settings.NoAssembly", "false"},
}
