// A deque of two cells: the index operations as deque_arm64.s has them, and the
// parts of deque.go and deque_word.go that surround them.

#pragma once

#include "machine.h"

constexpr Word oneLen = 1, oneHeld = 1 << 9, shutBit = 1 << 18, onePermit = 1 << 19, oneHead = Word(1) << 56;
constexpr Word lenMask = oneHeld - oneLen, heldMask = shutBit - oneHeld, permitMask = oneHead - onePermit;

inline int len(Word w) { return w & lenMask; }
inline int held(Word w) { return (w & heldMask) / oneHeld; }
inline int permits(Word w) { return (w & permitMask) / onePermit; }
inline int head(Word w) { return w / oneHead; }
inline int tail(Word w) { return head(w) + len(w); }
inline int half(Word w) { return len(w) - len(w) / 2; }
inline bool admits(Word w) { return !(w & shutBit) && permits(w) > 0; }

struct Index {
	Shared state{0}, submitted{0}, completed{0};

	bool publish(Cpu& cpu, bool pay) {
		Word count = cpu.ldr(submitted);
		cpu.str(submitted, count + 1);
		for (Word w = cpu.ldr(state); !pay || admits(w);)
			if (cpu.cas(state, w, w + oneLen - (pay ? onePermit : 0), orderings.publish))
				return true;
		cpu.str(submitted, count);
		return false;
	}

	Word claim(Cpu& cpu, bool finished, bool newest) {
		cpu.str(completed, cpu.ldr(completed) + finished);
		for (Word w = cpu.ldr(state);;) {
			Word next = w + (finished ? onePermit : 0);
			if (len(w) > 0)
				next += newest ? -oneLen : oneHead - oneLen + (held(w) ? oneHeld : 0);
			if (next == w || cpu.cas(state, w, next, orderings.claim))
				return w;
		}
	}

	Word grab(Cpu& cpu) {
		for (Word w = cpu.ldr(state);;)
			if (held(w) || !len(w) || cpu.cas(state, w, w + half(w) * (oneHead + oneHeld - oneLen), orderings.grab))
				return w;
	}

	void unhold(Cpu& cpu) { cpu.clear(state, heldMask, orderings.unhold); }
	void extend(Cpu& cpu, int n) { cpu.add(state, n, orderings.extend); }

	// These two are Go.
	void grant(Cpu& cpu, int n) { cpu.add(state, n * onePermit - (cpu.load(state) & shutBit)); }
	int recall(Cpu& cpu) { return permits(cpu.load(state)) ? permits(cpu.clear(state, permitMask)) : 0; }
};

// A task is a number, and 0 is none. The cells are plain memory, so Relacy reports
// any two accesses to one of them that the index does not order.
struct Deque : Index {
	static constexpr int size = 2;
	rl::var<int> cells[size];

	Deque() {
		for (auto& cell : cells)
			cell($) = 0;
	}

	static int room(Word w) { return size - len(w) - held(w); }

	void put(int i, int task) {
		RL_ASSERT(cells[i % size]($) == 0);
		cells[i % size]($) = task;
	}

	int take(int i) {
		int task = cells[i % size]($);
		RL_ASSERT(task != 0);
		cells[i % size]($) = 0;
		return task;
	}

	bool push(Cpu& cpu, int task, bool pay) {
		Word w = cpu.load(state);
		if (room(w) == 0 || (pay && !admits(w)))
			return false;
		put(tail(w), task);
		if (publish(cpu, pay))
			return true;
		take(tail(w));
		return false;
	}

	int pop(Cpu& cpu, bool finished, bool newest) {
		Word w = claim(cpu, finished, newest);
		return len(w) ? take(newest ? tail(w) - 1 : head(w)) : 0;
	}

	bool refill(Cpu& cpu, int task) {
		Word w = cpu.load(state);
		if (room(w) == 0)
			return false;
		put(tail(w), task);
		extend(cpu, 1);
		return true;
	}

	// Half of two cells is one task.
	int steal(Cpu& cpu) {
		if (!len(cpu.load(state)))
			return 0;
		Word w = grab(cpu);
		if (held(w) || !len(w))
			return 0;
		int task = take(head(w));
		unhold(cpu);
		return task;
	}
};
