/* Opens an ELF file within the limit on address space. Most of a large one is DWARF, without which
   it still gives names, unwind tables and code. */
#pragma once

#include "base/base.h"

#include <gelf.h>

/* The start of a file, up to the end of its segments at least. */
typedef struct {
    const uint8_t *bytes;
    size_t size;
    bool is_own_mapping; /* and not libelf's */
} FileHead;

bool elf_file_may_map_whole(int fd);

/* Maps the whole file if it may. Otherwise it maps the head alone, and libelf reads sections
   as they are asked for. NULL with errno ENOMEM if even that is too much. `fd` must stay open. */
Elf *elf_file_open(int fd, FileHead *head);

/* The same, for a file that is already known to be too large. */
Elf *elf_file_open_head(int fd, FileHead *head);

FileHead elf_file_whole(Elf *elf);
void file_head_unmap(const FileHead *head);

/* Whether there is room to map the file and to unpack its compressed sections. */
bool elf_file_has_room_for_dwarf(int fd);
