# cmake -DFOLDER=... -DNAMES=a,b -DOUTPUT=... -P Embed.cmake
# Writes the files as a C array `assets` of names, bytes and sizes.
string(REPLACE "," ";" names "${NAMES}")
set(index 0)
foreach(name IN LISTS names)
  file(READ ${FOLDER}/${name} hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  string(APPEND arrays "static const unsigned char asset_${index}[] = {${bytes}};\n")
  string(APPEND rows "{\"${name}\", asset_${index}, sizeof asset_${index}},\n")
  math(EXPR index "${index} + 1")
endforeach()
file(WRITE ${OUTPUT} "${arrays}static const Asset assets[] = {\n${rows}};\n")
