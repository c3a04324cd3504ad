// Package contract holds the tests of what forage promises. They use only its
// exported API, so they stay as they are when the scheduler changes.
package contract
