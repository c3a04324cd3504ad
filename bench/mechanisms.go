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
	{"shared-workers", "tiny-1", "TestTicksTellShortTasksFromLong", "sched_worker.go",
		"s.shortTasks.Renew(now)", ""},
	{"worker-for-each-task", "16x2ms", "TestTasksOfUnknownLengthGetAWorkerEach", "sched_wake.go",
		"for ; n > 0 && s.workers.Wake(at); n-- {", "for at.Searchers() == 0 && s.workers.Wake(at) {"},
	{"few-pending-wakes", "outrun-c1", "TestASubmitterLimitsItsPendingWakes", "sched_wake.go",
		"most := maxPendingWakes", "most := 1 << 30"},
	{"fewer-wakes-when-full", "flood-pools", "TestASubmitterThatWasBlockedWakesFewerWorkers", "sched_wake.go",
		"most = maxPendingWakesWhenFull", ""},
	{"pause-behind-queue", "outrun-c1", "internal/contract/TestACallerDoesNotOutrunTheWorkers", "inject.go",
		"return s.len()+more >", "return false && s.len()+more >"},
	{"pause-before-refusal", "refusals-l16-1000ns", "internal/contract/TestAFullPoolLetsItsQueuedTasksRunBeforeItRefuses", "sched_pause.go",
		"slow := s.pause(pauses > 1 || s.backoff.length.Load() > 0)", "slow := true"},
	{"standby", "ping-pong", "TestOnlyALoneTaskLeavesAStandby", "sched_standby.go",
		"return alone &&", "return false && alone &&"},
	{"group-turn", "flood-group" + onOneP, "errgroup/TestBusyGroupYieldsToBystanders", "errgroup/worker.go",
		"if over && (lone || g.sharing != notSharing) {", "if over && lone && false {"},
	{"group-hand-off", "loop-p2-l2-10us-c1 through errgroup", "errgroup/TestAWorkerSleepsForTheCallerThatItAdmits", "errgroup/worker.go",
		"slept := g.callersGoFirst(w)", "slept := false"},
	{"group-back-off", "groups-tiny-100k", "errgroup/TestAWorkerBacksOffUnlessItHasAdmittedACaller", "errgroup/worker.go",
		"lockWithBackoff(&g.mu)", "g.mu.Lock()"},
	{"short-tasks-expire", "2-after-empty", "TestShortTasksExpireInAPause", "sched_wake.go",
		"at.NeedsRecheck.Set(true)", ""},
	{"late-successor", "64-straight-after-empty", "TestALateSuccessorWakesAWorkerForEachTask", "sched_wake.go",
		"if wokenAt == 0 || !from.LastWake.WasSlow(wokenAt, now) {", "if true {"},
	{"wake-one-waiter", "crowd", "internal/admit/TestOneWaiterAtATimeIsWoken", "internal/admit/waiter.go",
		"if g.allowsOvertaking(l, r.Kind) {", "if false {"},
	{"hand-off", "loop-p2-l2-10us-c1", "TestAWorkerSleepsForTheSubmitterThatItAdmits", "sched_handoff.go",
		"case w.submitterGoesFirst(p):", "case false:"},
	{"overtaken", "pair-tail", "TestOvertakenSearchersGetTheirTasks", "sched_search.go",
		"w.at.Overtaken.Set(true)", ""},
	{"contention", "full-beside-busy", "TestEverySubmitterGoesFirstAfterALostTimeSlice", "sched_handoff.go",
		"return now < c.until", "return false"},
	{"turn", "bystander", "TestAWorkerYieldsWhenItsTurnIsOver", "sched_handoff.go",
		"return now >= w.turnEnds || !contended && w.at.Searchers() > enoughSearchers", "return false"},
	{"backlog-fast-path", "backlog-empty-l8", "internal/admit/TestABacklogHasAFastPathAtEachEnd", "internal/admit/backlog_fast.go",
		"if b.newest == nil || b.borrowed > 0", "if true || b.borrowed > 0"},
	{"batch-pop", "behind-busy", "TestBatchSize", "tune.go",
		"return min(queued/max(workers, 1)+1,", "return min(1,"},
	{"adaptive-tick", "nap-beside-long", "TestIntervalFollowsTaskTime", "sched_ticker.go",
		"if !p.ranDry && !prim.Exploring {", "if false {"},
	{"overflow-queue", "tree", "TestOverflowPassesThroughNoLock", "inject.go",
		"s.overflow.Push(b)\n\ts.overflowed.Add(int64(n))", "s.link(b)"},
	{"assembly", "tiny-1", "TestProcsUseTheAssembly", "sched_proc.go",
		"haveAsm && !s.settings.NoAssembly", "false"},
}
