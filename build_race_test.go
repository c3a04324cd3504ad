//go:build race

package forage_test

func init() { raceBuild = true }
