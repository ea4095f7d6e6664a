#include "code/unwind/module.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_COPIED_BYTES = 32 << 20,
    FRESH_S = 60,
    DESCRIPTORS_OF_BINARY = 3, /* ours, libdwfl's, and a detached debug file */
};

struct ModuleStore {
    GHashTable *modules; /* a description of the file -> Module */
    GHashTable *mapped;  /* inode and path, as in maps -> the Module last found so */
    off_t copied_bytes;
    Shortage shortage;
};

static void module_free(void *pointer) {
    Module *module = pointer;
    if (module->fd >= 0) close(module->fd);
    g_hash_table_unref(module->sites);
    function_index_free(module->functions);
    entry_points_free(module->entry_points);
    binary_free(module->binary);
    g_free(module->path);
    g_free(module->source);
    g_free(module->key);
    g_free(module);
}

/* A mapped file has shrunk. Zeros in place of what is gone make it merely a damaged file. */
static void on_bus_error(int number, siginfo_t *info, void *context) {
    (void)number, (void)context;
    void *page = (void *)((uintptr_t)info->si_addr & -(uintptr_t)CPU_PAGE);
    if (info->si_code == BUS_ADRERR && mmap(page, CPU_PAGE, PROT_READ | PROT_WRITE,
                                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == page)
        return;
    abort();
}

void modules_survive_truncation(void) {
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
              NULL);
}

ModuleStore *module_store_new(void) {
    ModuleStore *store = g_new0(ModuleStore, 1);
    store->modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, module_free);
    store->mapped = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return store;
}

void module_store_free(ModuleStore *store) {
    g_hash_table_unref(store->mapped);
    g_hash_table_unref(store->modules);
    g_free(store);
}

static Module *add_module(ModuleStore *store, const char *key, const char *path, int fd) {
    Module *module = g_new(Module, 1);
    *module = (Module){
        .store = store, .path = g_strdup(path), .fd = fd, .sites = number_table_new(g_free)};
    g_hash_table_insert(store->modules, g_strdup(key), module);
    return module;
}

/* A program that generates code may write its next library over the last, long before we have read
   all that we want of that one. So we keep a copy of a file that has only just been written. */
static int open_code(ModuleStore *store, const char *source, const struct stat *file) {
    const int fd = open(source, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || !descriptor_is_spare(fd) || file->st_ctime < time(NULL) - FRESH_S ||
        store->copied_bytes + file->st_size > MAX_COPIED_BYTES)
        return fd;
    const int copy = memfd_create("module", MFD_CLOEXEC);
    const bool is_whole = sendfile(copy, fd, &(off_t){0}, (size_t)file->st_size) == file->st_size &&
                          futimens(copy, (struct timespec[]){file->st_atim, file->st_mtim}) == 0;
    store->copied_bytes += file->st_size;
    close(is_whole ? fd : copy);
    return is_whole ? copy : fd;
}

static char *describe_file(const struct stat *file) {
    return g_strdup_printf("%ju:%ju:%jd:%jd.%ld", (uintmax_t)file->st_dev, (uintmax_t)file->st_ino,
                           (intmax_t)file->st_size, (intmax_t)file->st_mtime,
                           file->st_mtim.tv_nsec);
}

static Module *add_file(ModuleStore *store, const char *key, const char *path, const char *source,
                        const struct stat *file) {
    const int fd = open_code(store, source, file);
    if (fd < 0 ? errno != EMFILE : descriptor_is_spare(fd)) return add_module(store, key, path, fd);
    if (fd >= 0) close(fd);
    Module *module = add_module(store, key, path, -1);
    module->source = g_strdup(source);
    module->key = g_strdup(key);
    return module;
}

Module *module_store_find(ModuleStore *store, const char *path, const char *source, ino_t inode,
                          time_t mapped_at) {
    /* Layered file systems show one inode number in maps and another to stat. */
    struct stat file;
    const bool is_same = stat(source, &file) == 0 && S_ISREG(file.st_mode) &&
                         (file.st_ino == inode || file.st_ctime < mapped_at);
    g_autofree char *key = is_same ? describe_file(&file) : g_strconcat("lost:", path, NULL);
    /* A forked child has the files of its parent, even those that have since been replaced. */
    char *mapping = g_strdup_printf("%ju:%s", (uintmax_t)inode, path);
    Module *module = is_same ? NULL : g_hash_table_lookup(store->mapped, mapping);
    if (!module) module = g_hash_table_lookup(store->modules, key);
    if (!module)
        module =
            is_same ? add_file(store, key, path, source, &file) : add_module(store, key, path, -1);
    g_hash_table_insert(store->mapped, mapping, module);
    return module;
}

Module *module_store_vdso(ModuleStore *store, size_t size) {
    static const char name[] = "[vdso]";
    Module *module = g_hash_table_lookup(store->modules, name);
    if (module) return module;
    int fd = memfd_create(name, MFD_CLOEXEC);
    if (fd >= 0 && write(fd, (const void *)getauxval(AT_SYSINFO_EHDR), size) <= 0) {
        close(fd);
        fd = -1;
    }
    return add_module(store, name, name, fd);
}

Module *module_store_generated(ModuleStore *store, const char *path, GBytes *image) {
    g_autofree char *key =
        g_strdup_printf("%s%u", path, image ? g_hash_table_size(store->modules) + 1 : 0);
    Module *module = g_hash_table_lookup(store->modules, key);
    if (module) return module;
    module = add_module(store, key, path, -1);
    module->binary = image ? binary_open_image(path, image) : NULL;
    if (module->binary) module->functions = function_index_new(module->binary);
    return module;
}

const Shortage *module_store_shortage(const ModuleStore *store) {
    return &store->shortage;
}

int module_open(const Module *module) {
    if (!module->source)
        return fcntl(module->binary ? module->binary->fd : module->fd, F_DUPFD_CLOEXEC, 0);
    const int fd = open(module->source, O_RDONLY | O_CLOEXEC);
    struct stat file;
    g_autofree char *key = fd >= 0 && fstat(fd, &file) == 0 ? describe_file(&file) : NULL;
    if (!key || strcmp(key, module->key) == 0) return fd;
    close(fd);
    errno = ESTALE;
    return -1;
}

static void drop_file(Module *module) {
    if (module->fd >= 0) close(module->fd);
    module->fd = -1;
    g_clear_pointer(&module->source, g_free);
}

/* For good, so that no part of the profile has names that another lacks. */
static void give_up(Module *module, int cause) {
    shortage_add(&module->store->shortage, module->path, cause);
    drop_file(module);
}

Binary *module_binary(Module *module) {
    if (module->binary || !module_has_file(module)) return module->binary;
    if (!descriptors_have_room(DESCRIPTORS_OF_BINARY)) {
        give_up(module, EMFILE);
        return NULL;
    }
    const int fd = module_open(module);
    drop_file(module);
    module->binary = fd < 0 ? NULL : binary_open(module->path, fd);
    if (module->binary)
        module->functions = function_index_new(module->binary);
    else if (errno == ENOMEM || errno == EMFILE)
        give_up(module, errno);
    return module->binary;
}

const EntryPoints *module_entry_points(Module *module) {
    if (module->entry_points) return module->entry_points;
    const int fd = module_open(module);
    const bool lacks_descriptor = fd < 0 && errno == EMFILE && module_has_file(module);
    module->entry_points = entry_points_read(fd);
    if (fd >= 0) close(fd);
    if (lacks_descriptor || module->entry_points->lacked_room)
        give_up(module, lacks_descriptor ? EMFILE : ENOMEM);
    return module->entry_points;
}

SiteInfo *module_site(Module *module, Site site) {
    SiteInfo *info = g_hash_table_lookup(module->sites, KEY(site));
    if (info || !module_binary(module)) return info;
    const Code *code = binary_code(module->binary, site_instruction(site));
    if (!code) return NULL;
    info = g_new(SiteInfo, 1);
    *info = (SiteInfo){.site = site, .is_signal_return = is_signal_return(code, site_pc(site))};
    /* A handler returns to the first byte of its trampoline, not to the byte after a call. */
    info->function = function_index_find(
        module->functions, info->is_signal_return ? site_pc(site) : site_instruction(site));
    info->is_planted = !(site & SITE_INTERRUPTED) && info->function &&
                       is_planted_return(code, info->function->range, site_pc(site));
    g_hash_table_insert(module->sites, KEY(site), info);
    return info;
}

static Rule derive_rule(const SiteInfo *info, RuleSource source) {
    Function *function = info->function;
    const uint64_t address = site_instruction(info->site);
    if (!function) return (Rule){0};
    if (source == FROM_TABLE) return binary_table_rule(function->binary, address);
    if (source == FROM_ENTRY) return function_analysed_row(function, address).rule;
    return analyse_to_return(function->code, function->range, info->site);
}

const Rule *site_rule(SiteInfo *info, RuleSource source) {
    if (!(info->derived >> source & 1)) info->rules[source] = derive_rule(info, source);
    info->derived |= (uint8_t)(1U << source);
    return &info->rules[source];
}
