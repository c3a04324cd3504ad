// The module has a path of its own, not that of ants: the go command accepts
// either in a replacement, but finds a module in a repository only by its own.
module github.com/forage/forage/compat/ants

go 1.25.0

require (
	github.com/forage/forage v0.0.0-20261230010227-132f2faf96db
	github.com/stretchr/testify v1.10.0
)

require (
	github.com/davecgh/go-spew v1.1.1 // indirect
	github.com/klauspost/cpuid/v2 v2.1.0 // indirect
	github.com/pmezard/go-difflib v1.0.0 // indirect
	golang.org/x/sys v0.6.0 // indirect
	gopkg.in/yaml.v3 v3.0.1 // indirect
)

// For work inside the repository. Users get the commit required above.
replace github.com/forage/forage => ../..
