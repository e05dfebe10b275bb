#!/bin/bash
# Every small library of the audit's tests, with every toolchain, stripped and not, against qemu's verdict.
# shellcheck source=e2e/lib.sh
. "$(dirname "$0")/lib.sh"
need g++ clang++ ld.gold strip qemu-x86_64

cd "$REPOSITORY"
python -m tests.audit.corpus "$WORK/audit-corpus" || fail "the audit missed its targets"
