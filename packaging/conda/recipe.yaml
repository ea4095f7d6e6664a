# For rattler-build. docs/install.md has the commands.
package:
  name: flopwatch
  version: 0.1.0

source:
  path: ../..

build:
  number: 0
  skip: not (linux and x86_64)
  script:
    file: build.sh
    env:
      EXTRA_PREFIXES: ${{ env.get("EXTRA_PREFIXES", default="/usr/local /usr") }}
  dynamic_linking:
    binary_relocation: [bin/flopwatch]

requirements:
  build:
    - gcc_linux-64
    - sysroot_linux-64 2.28.*
    - cmake >=3.18
    - make
    - pkg-config
    - gawk
    - patchelf
    - protobuf-c
  host:
    - glib
    - elfutils
    - jansson >=2.13
    - libhwloc >=2
    - protobuf-c
    - xxhash
    - zlib
    - zstd
    # pkg-config wants these for elfutils and hwloc.
    - xz
    - libxml2-devel
  run:
    - __glibc >=2.28
    - protobuf-c

tests:
  - script:
      - flopwatch run -o test.fwp -- sleep 0.3
      - flopwatch report test.fwp | grep nanosleep

about:
  summary: A profiler for numerical code
