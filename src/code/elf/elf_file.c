#include "code/elf/elf_file.h"

#include "base/headroom.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
    SMALL_FILE_BYTES = 4 << 20,
    ROOM_PER_LARGE_BYTE = 4,
    ROOM_FOR_NAMES_BYTES = 12 << 20, /* of files yet to be sampled, which matter more than lines */
};

static uint64_t file_size(int fd) {
    struct stat file;
    return fstat(fd, &file) == 0 ? (uint64_t)file.st_size : 0;
}

static Elf *begin(int fd, Elf_Cmd command) {
    elf_version(EV_CURRENT);
    return elf_begin(fd, command, NULL);
}

FileHead elf_file_whole(Elf *elf) {
    FileHead head = {0};
    head.bytes = (const uint8_t *)elf_rawfile(elf, &head.size);
    return head;
}

static uint64_t end_of_segments(Elf *elf) {
    uint64_t end = 0;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD) end = MAX(end, segment.p_offset + segment.p_filesz);
    return end;
}

/* Symbols, their names and the unwind tables, which libelf will copy. */
static uint64_t size_of_tables(Elf *elf) {
    uint64_t size = 0;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);)
        if (header.sh_type != SHT_NOBITS && !(header.sh_flags & (SHF_EXECINSTR | SHF_WRITE)) &&
            (header.sh_type != SHT_PROGBITS || header.sh_flags & SHF_ALLOC))
            size += header.sh_size;
    return size;
}

Elf *elf_file_open_head(int fd, FileHead *head) {
    Elf *elf = begin(fd, ELF_C_READ);
    const size_t size = MIN(end_of_segments(elf), file_size(fd));
    *head = (FileHead){0};
    if (size == 0) return elf;
    const void *bytes = memory_has_room(size + size_of_tables(elf))
                            ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0)
                            : MAP_FAILED;
    if (bytes != MAP_FAILED) {
        *head = (FileHead){bytes, size, true};
        return elf;
    }
    elf_end(elf);
    errno = ENOMEM;
    return NULL;
}

/* A large file must leave room for the others. A small one would save nothing. */
bool elf_file_may_map_whole(int fd) {
    const uint64_t size = file_size(fd);
    return memory_has_room(size < SMALL_FILE_BYTES ? size : ROOM_PER_LARGE_BYTE * size);
}

Elf *elf_file_open(int fd, FileHead *head) {
    if (!elf_file_may_map_whole(fd)) return elf_file_open_head(fd, head);
    Elf *elf = begin(fd, ELF_C_READ_MMAP);
    *head = elf_file_whole(elf);
    return elf;
}

void file_head_unmap(const FileHead *head) {
    if (head->is_own_mapping) munmap((void *)head->bytes, head->size);
}

bool elf_file_has_room_for_dwarf(int fd) {
    if (!memory_has_room(file_size(fd))) return false;
    Elf *elf = begin(fd, ELF_C_READ_MMAP);
    uint64_t unpacked = 0;
    GElf_Chdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getchdr(section, &header)) unpacked += header.ch_size;
    const bool has_room = memory_has_room(unpacked + ROOM_FOR_NAMES_BYTES);
    elf_end(elf);
    return has_room;
}
