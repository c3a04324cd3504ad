// Scenarios for the ordering argument at the top of deque_arm64.s, named for its
// pairs. check.sh builds and runs them.
//
// Usage: model [-v] PUBLISH CLAIM RESERVE UNRESERVE EXTEND LOAD
//
// Each argument is a strength; see machine.h. The exit status is 0 if every
// scenario holds and 1 if any fails. With -v, failures come with their histories.
//
// One thread stands for all the owners of a P, as the Go scheduler orders them.

#include <cstdio>
#include <cstring>

#include "deque.h"

// The two ways in which an owner queues a task.
enum Way { byPublish, byExtend };

// An owner goes round the ring while thieves take from it. Each task must be taken
// once, and no cell may be touched by two threads at a time.
template <Way way, int thieves>
struct Ring : rl::test_suite<Ring<way, thieves>, 1 + thieves> {
	static constexpr int tasks = 4;
	Deque deque;
	int queued[1 + tasks] = {}, taken[1 + tasks] = {}; // by task; hidden from Relacy

	void before() {
		Cpu cpu;
		deque.grant(cpu, tasks);
	}

	void thread(unsigned id) {
		Cpu cpu;
		if (id > 0) {
			for (int i = 0; i < 2 / thieves; i++)
				taken[deque.steal(cpu)]++;
			return;
		}
		for (int task = 1; task <= tasks; task++) {
			queued[task] = way == byPublish ? deque.push(cpu, task, task % 2) : deque.refill(cpu, task);
			if (task == 3)
				taken[deque.pop(cpu, false, rl::rand(2))]++;
		}
	}

	void after() {
		Cpu cpu;
		while (int task = deque.pop(cpu, false, false))
			taken[task]++;
		for (int task = 1; task <= tasks; task++)
			RL_ASSERT(taken[task] == queued[task]);
	}
};

// A pool of one. Its task ends on the first P, whose owner then submits again,
// while the second P recalls the permit to do the same. At most one of them gets
// it, and the task that it pays for follows the last.
struct Turn : rl::test_suite<Turn, 2> {
	Deque procs[2];
	rl::var<int> tasks{0};

	void thread(unsigned id) {
		Cpu cpu;
		if (id == 0) {
			tasks($) += 1;
			procs[0].pop(cpu, true, false);
		} else {
			procs[1].grant(cpu, procs[0].recall(cpu));
		}
		if (procs[id].push(cpu, 1, true) && procs[id].pop(cpu, false, false))
			tasks($) += 1;
	}

	void after() { RL_ASSERT(tasks($) == 2); }
};

// Whoever sees a task sees it counted as submitted, and whoever sees a permit sees
// its task counted as completed, though the counters are stored plainly.
struct Counters : rl::test_suite<Counters, 2> {
	Index index;

	void thread(unsigned id) {
		Cpu cpu;
		if (id == 0) {
			index.publish(cpu, false);
			index.publish(cpu, true); // Refused, so its count is taken back.
			index.claim(cpu, false, false);
			index.claim(cpu, true, false);
			return;
		}
		Word w = cpu.load(index.state);
		RL_ASSERT(cpu.load(index.completed) >= Word(permits(w)));
		RL_ASSERT(cpu.load(index.submitted) >= Word(tail(w)));
	}
};

// A task is queued as the last searcher stops. One must see the other; see idle.go.
template <Way way>
struct Wake : rl::test_suite<Wake<way>, 2> {
	Index index;
	Shared searchers{1};
	bool woken = false;

	void thread(unsigned id) {
		Cpu cpu(true);
		if (id == 0) {
			way == byPublish ? void(index.publish(cpu, false)) : index.extend(cpu, 1);
			if (cpu.load(searchers) == 0)
				woken = true;
		} else {
			cpu.add(searchers, -1);
			if (len(cpu.load(index.state)) > 0)
				woken = true;
		}
	}

	void after() { RL_ASSERT(woken); }
};

// A task ends as a submitter blocks. One must see the other; see waiters.go.
struct Wanted : rl::test_suite<Wanted, 2> {
	Index index;
	Shared wanted{0};
	bool served = false;

	void thread(unsigned id) {
		Cpu cpu(true);
		if (id == 0) {
			index.claim(cpu, true, false);
			if (cpu.load(wanted))
				served = true;
		} else {
			cpu.store(wanted, 1);
			if (index.recall(cpu) > 0)
				served = true;
		}
	}

	void after() { RL_ASSERT(served); }
};

static bool verbose;

// holds runs a scenario and prints a line about it. With a bound it tries every
// schedule of up to that many preemptions, and without one every schedule.
template <class Scenario>
bool holds(const char* name, int bound = 0) {
	rl::ostringstream log; // Relacy takes over operator new while it runs.
	rl::test_params params;
	params.output_stream = params.progress_stream = &log;
	params.search_type = bound ? rl::sched_bound : rl::sched_full;
	params.context_bound = bound;
	if (rl::simulate<Scenario>(params)) {
		std::printf("ok    %-20s %llu executions\n", name, (unsigned long long)params.stop_iteration);
		return true;
	}
	std::printf("FAIL  %-20s %s\n", name, rl::test_result_str(params.test_result));
	if (verbose)
		std::fputs(log.str().c_str(), stdout);
	return false;
}

int main(int argc, char** argv) {
	verbose = argc > 1 && !std::strcmp(argv[1], "-v");
	char** arg = argv + 1 + verbose;
	Orderings& o = orderings;
	for (int* strength : {&o.publish, &o.claim, &o.grab, &o.unhold, &o.extend, &o.load}) {
		char most = strength == &o.load ? '7' : '3';
		if (argc != 7 + verbose || std::strlen(*arg) != 1 || **arg < '0' || **arg > most) {
			std::fputs("usage: model [-v] PUBLISH CLAIM RESERVE UNRESERVE EXTEND (0 to 3 each) LOAD (0 to 7)\n", stderr);
			return 2;
		}
		*strength = **arg++ - '0';
	}
	bool ok = holds<Ring<byPublish, 1>>("ring/publish", 3);
	ok &= holds<Ring<byExtend, 1>>("ring/extend", 3);
	ok &= holds<Ring<byPublish, 2>>("ring/two-thieves", 2);
	ok &= holds<Turn>("turn", 4);
	ok &= holds<Counters>("counters");
	ok &= holds<Wake<byPublish>>("wake/publish");
	ok &= holds<Wake<byExtend>>("wake/extend");
	ok &= holds<Wanted>("wake/claim");
	return !ok;
}
