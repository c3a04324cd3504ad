// Package errgroup runs related tasks, waits for them, and reports the first
// error. It has the API of golang.org/x/sync/errgroup, so a program switches by
// changing one import, and adds [Group.SetPool] and [Group.GoContext].
//
// A Group starts a goroutine for each task, as x/sync's does, until it has seen
// that the tasks are short. They then share a few goroutines and their grown
// stacks, and any that block still get one each. A goroutine ends as soon as it
// finds nothing to run: an idle group keeps none, and lends none to others.
//
// # What a task inherits
//
// A task runs under the [runtime/pprof] labels of the goroutine that gave it to
// the group. It also has that goroutine's exemption from FIPS enforcement and its
// runtime/secret mode: under GODEBUG=fips140=only or GOEXPERIMENT=runtimesecret,
// goroutines are not shared.
//
// Go gives no way to see crypto/subtle.WithDataIndependentTiming, so that does not
// follow a task. Call it inside the task, or set GODEBUG=dataindependenttiming=1. The
// "created by" line of a stack trace may name a worker instead of the caller of Go.
// Under [Group.SetPool] a task inherits only the labels, and under -tags purego not those,
// as a pool's workers outlive their tasks: call crypto/fips140.WithoutEnforcement or
// secret.Do inside it.
//
// # What a task leaves behind
//
// A task that returns with its thread locked by [runtime.LockOSThread] is the last to run
// on that thread, and [runtime/debug.SetPanicOnFault] ends with the task that calls it.
// Both hold under SetPool too. A lock can be seen only on amd64 and arm64, without -tags
// purego. In any other build no goroutine runs another task after one of a group's.
//
// # Panics
//
// A task that panics, or is nil, crashes the process at once with its stack,
// whether or not anyone waits, and [Group.Wait] does not return meanwhile. A
// task that calls [runtime.Goexit] has succeeded.
package errgroup
