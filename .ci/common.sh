# shellcheck shell=bash disable=SC2034 # the scripts that source this use its variables
# What the scripts in .ci share. They source it from the repository's root.

root=github.com/forage/forage

# Every release. Whatever one of them exports must keep working.
released=(10d5067 f689d9a b969d42)

# files lists the files that match git's patterns, committed or not.
files() { git ls-files --cached --others --exclude-standard -- "$@"; }

# The directories of the modules below the root, and of those that users import.
nested=() published=()
for dir in $(files '*/go.mod' ':!*/testdata/*'); do
	nested+=("${dir%/*}")
	case $dir in
	bench/* | docs/* | examples/*) ;;
	*) published+=("${dir%/*}") ;;
	esac
done

# One way to build, so that a package is compiled once for each platform. With
# -trimpath that holds for a copy in another directory too, but go/build then
# has to be told GOROOT.
GOROOT=$(go env GOROOT)
export GOROOT GOWORK=off CGO_ENABLED=0 GOFLAGS='-trimpath -buildvcs=false -gcflags=all=-dwarf=false'

# Most of a cold run is compiling, so the compiler, vet and the linker trade memory for
# time. Setting GOGC for everything would also change what the tests see.
GOFLAGS+=" '-toolexec=env GOGC=400 GOMEMLIMIT=1GiB'"

fail() {
	echo "${0##*/}: $*" >&2
	exit 1
}
