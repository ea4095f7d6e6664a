#!/bin/bash
# conda-forge has neither Zydis nor libiberty, so those come from this machine: from the first of
# EXTRA_PREFIXES that has each.
set -euo pipefail

# find_file NAME FOLDER...
find_file() {
    for prefix in $EXTRA_PREFIXES; do
        for folder in "${@:2}"; do
            [ ! -e "$prefix/$folder/$1" ] || { echo "$prefix/$folder/$1" && return; }
        done
    done
    echo "$1 was not found; install Zydis 4 and libiberty, or name their prefixes in EXTRA_PREFIXES" >&2
    return 1
}

libraries=(lib lib64 lib/x86_64-linux-gnu)
mkdir -p extra/include "$PREFIX/lib/flopwatch"
for name in Zydis Zycore libiberty; do
    headers=$(find_file "$name" include)
    cp -rL "$headers" extra/include
done
iberty=$(find_file libiberty.a "${libraries[@]}")
zydis=$(find_file libZydis.so "${libraries[@]}")
shipped=$PREFIX/lib/flopwatch/$("$OBJDUMP" -p "$zydis" | awk '$1 == "SONAME" { print $2 }')
cp -L "$zydis" "$shipped"

# shellcheck disable=SC2086 # several words
cmake -S . -B conda-build $CMAKE_ARGS -DFLOPWATCH_EXAMPLES=OFF -DZYDIS_INCLUDE="$PWD/extra/include" \
    -DZYDIS_LIBRARY="$shipped" -DIBERTY_LIBRARY="$iberty"
cmake --build conda-build -j "$CPU_COUNT"
cmake --install conda-build

# These are loaded into programs from outside the environment, and must bring none of its libraries.
patchelf --remove-rpath "$PREFIX"/lib/libflopwatch.so "$PREFIX"/lib/flopwatch/{libflopwatch-runtime.so,platforms/on-i686.so}
