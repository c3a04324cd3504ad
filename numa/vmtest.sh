#!/usr/bin/env bash
# Runs this package's tests in an emulated machine with two NUMA nodes.
#
#   numa/vmtest.sh [test flags, such as -test.v or -test.run=Lopsided]
#
# It needs Go, and on Debian for amd64: apt-get install qemu-system-x86 cpio
# It needs neither root nor KVM. The guest's side is vm_init_test.go.
#
#   FORAGE_VM_KERNEL   an x86-64 kernel to boot, instead of Debian's cloud kernel,
#                      which is fetched once into ${XDG_CACHE_HOME:-~/.cache}/forage
#   FORAGE_VM_TIMEOUT  seconds that the guest may run (default 600)
set -euo pipefail

die() {
	echo "vmtest: $*" >&2
	exit 1
}

need() {
	command -v "$1" >/dev/null || die "$1 is missing: $2"
}

# fetch_kernel unpacks Debian's cloud kernel to $1, and installs nothing.
fetch_kernel() {
	local hint="set FORAGE_VM_KERNEL to an x86-64 kernel with NUMA and cpusets" program package
	for program in apt-cache apt-get dpkg-deb tar; do
		need "$program" "$hint"
	done
	package=$(LC_ALL=C apt-cache depends linux-image-cloud-amd64 2>/dev/null |
		awk '$1 == "Depends:" && $2 ~ /^linux-image-/ && !seen++ { print $2 }') || true
	[[ $package ]] || die "apt does not know linux-image-cloud-amd64: run apt-get update, or $hint"

	echo "vmtest: fetching $package"
	(cd "$work" && timeout 300 apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$package") ||
		die "could not download $package: run apt-get update, or $hint"
	mkdir -p "${1%/*}"
	if ! dpkg-deb --fsys-tarfile "$work"/*.deb | tar -xO --wildcards './boot/vmlinuz-*' >"$1.$$"; then
		rm -f "$1.$$"
		die "found no kernel in $package: $hint"
	fi
	mv "$1.$$" "$1" # whole or not at all
}

limit=${FORAGE_VM_TIMEOUT:-600}
[[ $limit =~ ^[1-9][0-9]{0,4}$ ]] || die "FORAGE_VM_TIMEOUT must be 1 to 99999 seconds, not '$limit'"
for flag; do
	[[ $flag == -test.* && $flag != *$'\n'* ]] || die "'$flag' is not a test flag: write -test.NAME or -test.NAME=VALUE"
done
need go "see https://go.dev/dl"
need qemu-system-x86_64 "apt-get install qemu-system-x86"
need cpio "apt-get install cpio"
need timeout "apt-get install coreutils"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

kernel=${FORAGE_VM_KERNEL:-${XDG_CACHE_HOME:-${HOME:?vmtest: set HOME or XDG_CACHE_HOME}/.cache}/forage/vmlinuz-cloud-amd64}
if [[ ! -s $kernel ]]; then
	[[ -z ${FORAGE_VM_KERNEL:-} ]] || die "FORAGE_VM_KERNEL: there is no kernel at '$kernel'"
	fetch_kernel "$kernel"
fi

# The guest's whole file system: the test binary as process 1, and its flags.
mkdir "$work/root"
CGO_ENABLED=0 GOOS=linux GOARCH=amd64 go test -C "$(dirname "$0")" -c -tags vmtest -o "$work/root/init"
printf '%s\n' "$@" >"$work/root/flags"
(cd "$work/root" && printf '%s\n' init flags | cpio --quiet -o -H newc -R 0:0) >"$work/initrd"

status=0
timeout --foreground --kill-after=5 "$limit" qemu-system-x86_64 \
	-accel tcg,thread=multi -cpu max -m 1G -smp 8,sockets=2,cores=4,threads=1 \
	-object memory-backend-ram,id=m0,size=512M -numa node,nodeid=0,cpus=0-3,memdev=m0 \
	-object memory-backend-ram,id=m1,size=512M -numa node,nodeid=1,cpus=4-7,memdev=m1 \
	-numa dist,src=0,dst=1,val=21 \
	-nic none -display none -monitor none -serial stdio -no-reboot \
	-kernel "$kernel" -initrd "$work/initrd" \
	-append 'console=ttyS0 quiet panic=-1 no_timer_check' \
	</dev/null | tee "$work/console" || status=$?

case $status in
0) ;;
124 | 137) die "the guest did not finish in $limit s" ;;
*) die "qemu failed with status $status" ;;
esac
# qemu's own status is 0 whether the guest passed, failed or crashed.
grep -q '^vmtest: every scenario passed' "$work/console" || die "FAIL"
