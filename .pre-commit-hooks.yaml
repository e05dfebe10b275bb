- id: pkgtools-validate
  name: pkgtools validate
  description: Check that debian/ or a PKGBUILD will build in its chroot
  entry: pkgtools validate
  language: python
  files: '(^|/)(debian/(rules|control[^/]*|changelog|[^/]+\.mk)|PKGBUILD)$'
  require_serial: true
