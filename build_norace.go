//go:build !race

package forage

const raceEnabled = false
