#!/usr/bin/env bash
# shellcheck disable=SC2046 # arguments prints one word for each argument
# Checks the memory orderings of deque_arm64.s in a model. Needs g++ and Relacy
# (Debian's relacy-dev).
#
# The orderings are read from the assembly, so the two cannot drift apart. The
# model must hold with them, and must fail when any one of them is taken away.
#
# Usage: check.sh [deque_arm64.s]
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
asm=${1:-$here/../../deque_arm64.s}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

die() {
	echo "model: $*" >&2
	exit 1
}

# The bits of a strength, as in machine.h, and the model's arguments in order.
declare -A bit=([acquire]=1 [release]=2 [afterRelease]=4)
ops=(publish claim grab unhold extend load)
declare -A strength=([load]=$((bit[acquire] | bit[afterRelease])))

# Prints a line for each function: its name, then its atomic and ordered
# instructions with the macros expanded. A plain store to the word counts too.
instructions() {
	grep -v '^#include' "$asm" | g++ -E -P -x c++ -fno-extended-identifiers - | awk '
		/^TEXT/ { match($2, /[a-z]+Asm/); printf "%s%s", end, RSTART ? substr($2, RSTART, RLENGTH - 3) : $2; end = "\n"; next }
		/MOV[A-Z]* [^ ]+, (0|index_state)?\(R0\)/ { printf " plain-store" }
		{ for (i = 1; i <= NF; i++) if ($i ~ /^(CAS|SWP|LD|ST|DMB|DSB)[A-Z]*$/) printf " %s", $i }
		END { print "" }'
}

# Each function must be one LSE instruction and an exclusive pair of its strength.
[[ -r $asm ]] || die "cannot read $asm"
instructions >"$work/instructions"
while read -r op found; do
	[[ $op != load && " ${ops[*]} " == *" $op "* ]] || die "$op is not in the model"
	[[ $found =~ ^(CAS|LDADD|LDCLR)(A?)(L?)D\ LD(A?)XR\ ST(L?)XR$ ]] || die "$op: the model has no counterpart of: $found"
	m=("${BASH_REMATCH[@]}")
	[[ ${m[2]}${m[3]} == "${m[4]}${m[5]}" ]] || die "$op: LSE and exclusives differ in strength: $found"
	strength[$op]=$((${#m[2]} * bit[acquire] | ${#m[3]} * bit[release]))
	printf '%-10s %s\n' "$op" "$found"
done <"$work/instructions"
for op in "${ops[@]}"; do
	[[ -v strength[$op] ]] || die "${op}Asm is not in $asm"
done

g++ -std=c++17 -O1 -w -U_FORTIFY_SOURCE -o "$work/model" "$here/model.cpp" || die "cannot build; is relacy-dev installed?"

# Prints the model's arguments, with ordering $2 taken from operation $1 if given.
arguments() {
	local op
	for op in "${ops[@]}"; do
		if [[ $op == "${1-}" ]]; then echo $((strength[$op] & ~bit[$2])); else echo "${strength[$op]}"; fi
	done
}

echo
"$work/model" -v $(arguments) || die "the orderings of $asm are too weak"
echo

for op in "${ops[@]}"; do
	for ordering in acquire release afterRelease; do
		((strength[$op] & bit[$ordering])) || continue
		status=0
		"$work/model" $(arguments "$op" "$ordering") >"$work/out" || status=$?
		((status != 0)) || die "$op without $ordering was not caught: it is needless, or a scenario is missing"
		((status == 1)) || die "the model crashed on $op without $ordering (status $status)"
		printf '%-26s caught by%s\n' "$op without $ordering" "$(awk '/^FAIL/ { printf " %s", $2 }' "$work/out")"
	done
done
