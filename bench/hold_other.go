//go:build !linux

package main

import "time"

// holdsWithoutCore says that hold needs no CPU.
const holdsWithoutCore = false

// hold keeps its P for d.
func hold(d time.Duration) { compute(stepsIn(d)) }
