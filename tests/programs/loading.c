/* Opens and closes libraries. */
#include "truth.h"

#include <dlfcn.h>
#include <signal.h>
#include <unistd.h>

enum { MOST = 8000 };

static void *open_or_exit(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    if (!library) exit(3);
    return library;
}

static void *open_numbered(const char *folder, long number) {
    char path[4096];
    (void)snprintf(path, sizeof path, "%s/%ld.so", folder, number);
    return open_or_exit(path);
}

/* FOLDER/0.so and so on are all open at once. Those whose numbers follow are run meanwhile. */
static void many(char **words) {
    static void *libraries[MOST];
    const long count = strtol(words[1], NULL, 10);
    const double start = now();
    for (long i = 0; i < count; i++) libraries[i] = open_numbered(words[0], i);
    for (char **word = words + 2; *word; word++)
        ((void (*)(void))dlsym(libraries[strtol(*word, NULL, 10)], "plugin_entry"))();
    for (long i = 0; i < count; i++) dlclose(libraries[i]);
    truth("seconds", now() - start);
}

static long mapped_pages(void) {
    char text[64] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(text, sizeof text, file)) exit(3);
    (void)fclose(file);
    return strtol(text, NULL, 10);
}

/* Counts the rounds after which more is mapped than before. */
static void again(char **words) {
    long growths = 0;
    for (long round = strtol(words[1], NULL, 10); round > 0; round--) {
        const long before = mapped_pages();
        dlclose(open_or_exit(words[0]));
        growths += mapped_pages() > before;
    }
    truth("growths", (double)growths);
}

/* Pairs of a library and its routine, all called from one place with the same arguments. */
static void by_turns(char **words) {
    typedef void Product(const char *, const char *, const int *, const int *, const int *);
    static const int order = 2;
    for (; *words; words += 2) {
        void *library = open_or_exit(words[0]);
        Product *product = (Product *)dlsym(library, words[1]);
        for (int i = 0; i < 100; i++) product("N", "N", &order, &order, &order);
        dlclose(library);
    }
}

/* Loads into a namespace of its own, where neither our hook nor our list of objects reaches. */
static void apart(char **words) {
    for (; *words; words++) {
        void *library = dlmopen(LM_ID_NEWLM, *words, RTLD_NOW);
        ((void (*)(void))dlsym(library, "plugin_entry"))();
        dlclose(library);
    }
}

/* Each runs in the place of the last, after the recorder has been stopped. */
static void unwatched(char **words) {
    kill(getppid(), SIGSTOP);
    for (; *words; words++) {
        void *library = open_or_exit(*words);
        ((void (*)(void))dlsym(library, "plugin_entry"))();
        dlclose(library);
    }
    kill(getppid(), SIGCONT);
    nap(0.2);
}

RUN_SCENARIOS(SCENARIO(many), SCENARIO(again), SCENARIO(by_turns), SCENARIO(apart),
              SCENARIO(unwatched))
