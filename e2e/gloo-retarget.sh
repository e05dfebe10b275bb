#!/bin/bash
# Debian's gloo-rocm names clang-21 and gets it only through hipcc, so it stops building when ROCm 7.2
# brings LLVM 22. Retargeting must mend it with two changed lines.
# shellcheck source=e2e/lib.sh
. "$(dirname "$0")/lib.sh"

rocm_chroot
folder=$(fresh_directory gloo-retarget)
mkdir "$folder/download"

step "Fetching gloo-rocm from sid, and its build dependencies"
chroot_apt "$ROOT" "$folder/download" source --download-only --only-source gloo-rocm/sid
dpkg-source --no-check -x "$folder"/download/*.dsc "$folder/before" >/dev/null
cp -a "$folder/before" "$folder/after"
chroot_apt "$ROOT" "$folder/before" build-dep ./

# A shared chroot may hold clang-21 for other builds; a build daemon's would not.
[ ! -e "$ROOT/usr/bin/clang-21" ] || fail "$ROOT holds clang-21, so the fault cannot show; remove it"

build() {
  in_chroot "$ROOT" "$folder/$1" ROCM_TARGET_ARCH_FIXED=gfx1030 DEB_BUILD_OPTIONS=nocheck \
    dpkg-buildpackage --build=binary --no-sign >"$folder/$1.log" 2>&1
}

step "As it is, the build fails"
if build before; then fail "gloo-rocm builds without a retarget"; fi
grep -m1 'clang.*-21' "$folder/before.log" || fail "the build failed for another reason: $folder/before.log"
dpkg-source --no-check -x "$folder"/download/*.dsc "$folder/pristine" >/dev/null

step "Retargeting"
pkgtools retarget "$folder/after" --suite sid --rocm 7.2
changed=$(diff -r --no-dereference --exclude=.pc "$folder/pristine" "$folder/after" | grep '^[<>]' || true)
[ "$changed" = '< export CC = /usr/bin/clang-21
< export CXX = /usr/bin/clang++-21
> export CC = /usr/bin/clang-22
> export CXX = /usr/bin/clang++-22' ] || fail "more than the two compiler lines changed: $changed"
[ -L "$folder/after/debian/control" ] || fail "debian/control is no longer a link"
[ -x "$folder/after/debian/rules" ] || fail "debian/rules is no longer executable"
[ -z "$(pkgtools retarget "$folder/after" --suite sid --rocm 7.2 --diff)" ] || fail "a second run changes more"

step "Now it builds"
build after || fail "the build failed: $folder/after.log"
dpkg-deb -x "$folder"/libgloo-rocm-0_*.deb "$folder/unpacked"
grep -rlaF 'amdgcn-amd-amdhsa--gfx1030' "$folder/unpacked" || fail "the package holds no gfx1030 code"
echo PASSED
