#!/bin/bash
# PyTorch's CPU wheel gets no error. With vcvtusi2sd patched into a hash table's rehash, that function is named.
# E2E_TORCH_WHEEL is the wheel's path; without it, pip must know an index that has torch==2.13.0+cpu.
# shellcheck source=e2e/lib.sh
. "$(dirname "$0")/lib.sh"
need nm objdump strip

folder=$(fresh_directory audit-pytorch)
cd "$folder"
wheel=${E2E_TORCH_WHEEL:-}
if [ -z "$wheel" ]; then
  pip download -q --no-deps --only-binary :all: 'torch==2.13.0+cpu' || fail "set E2E_TORCH_WHEEL"
  wheel=$(echo torch-*.whl)
fi

step "The released wheel"
pkgtools audit "$wheel" --baseline x86-64-v3 || fail "the released wheel got an error"

step "Patched"
python -c 'import sys, zipfile; zipfile.ZipFile(sys.argv[1]).extract("torch/lib/libtorch_cpu.so")' "$wheel"
library=torch/lib/libtorch_cpu.so
read -r start size _ < <(nm -S "$library" | grep -E 'sherwood_v3_table.*OperatorName.*OperatorHandle.*6rehashEm$')
# Over the conversion that the compiler would have written that way. The code's offsets equal its addresses.
site=$(objdump -d --start-address="0x$start" --stop-address=$((0x$start + 0x$size)) "$library" |
  awk '/cvtsi2sd/ && !seen++ { print $1 }')
printf '\x62\xf1\xf7\x08\x7b\x47\x03' | dd of="$library" bs=1 seek=$((0x${site%:})) conv=notrunc status=none
expect_status 1 pkgtools audit "$library" --baseline x86-64-v3 >patched.txt
cat patched.txt
grep -q 'error.*sherwood_v3_table.*::rehash.* runs vcvtusi2sd' patched.txt || fail "rehash is not named"

step "Patched and stripped"
strip "$library"
expect_status 1 pkgtools audit "$library" --baseline x86-64-v3 >stripped.txt
cat stripped.txt
grep -q "error.*function at $(printf %#x "0x$start") runs vcvtusi2sd" stripped.txt || fail "rehash is not named"
rm -r torch
