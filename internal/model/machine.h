// The accesses of an arm64 CPU, in terms of Relacy's C++ memory model.

#pragma once

#include <cstdint>
#include <relacy/relacy.hpp>

// The strength of an access, as a set of these.
enum { acquire = 1, release = 2, afterRelease = 4 };

// The orderings under test. The first five are those of deque_arm64.s. The last
// is that of a load in Go, LDAR: an acquire that cannot pass an earlier release.
struct Orderings {
	int publish, claim, grab, unhold, extend, load;
};
inline Orderings orderings;

using Word = uint64_t;
using Shared = rl::atomic<Word>;

// A Cpu makes the accesses of one thread.
//
// C++ lets an acquire pass an earlier release, and arm64 does not. So a Cpu notes
// its releases, and puts a sequentially consistent fence before the next LDAR.
// That rule is taken from the architecture; the model does not prove it.
//
// Relacy's fences also make one thread happen before another, which could hide a
// data race. So only scenarios that touch no plain memory ask for the rule, and
// the others run on a machine weaker than arm64.
class Cpu {
public:
	explicit Cpu(bool ordered = false) : ordered(ordered) {}

	Word ldr(Shared& at) { return at($).load(rl::mo_relaxed); }
	void str(Shared& at, Word value) { at($).store(value, rl::mo_relaxed); }

	// As CAS, or as one round of exclusives. A failure leaves the fresh word in old.
	bool cas(Shared& at, Word& old, Word next, int strength) {
		bool ok = at($).compare_exchange_strong(old, next, order(strength));
		released |= ok && (strength & release);
		return ok;
	}

	// The default strength is that of sync/atomic.
	Word add(Shared& at, Word n, int strength = acquire | release) {
		released |= (strength & release) != 0;
		return at($).fetch_add(n, order(strength));
	}
	Word clear(Shared& at, Word bits, int strength = acquire | release) {
		released |= (strength & release) != 0;
		return at($).fetch_and(~bits, order(strength));
	}

	// Store and Load of sync/atomic.
	void store(Shared& at, Word value) {
		released = true;
		at($).store(value, rl::mo_release);
	}
	Word load(Shared& at) {
		if (ordered && released && (orderings.load & afterRelease))
			rl::atomic_thread_fence(rl::mo_seq_cst, $);
		released = false;
		return at($).load(order(orderings.load & acquire));
	}

private:
	static rl::memory_order order(int strength) {
		const rl::memory_order orders[] = {rl::mo_relaxed, rl::mo_acquire, rl::mo_release, rl::mo_acq_rel};
		return orders[strength];
	}

	const bool ordered;    // release then LDAR is kept in order
	bool released = false; // there has been a release since the last LDAR
};
