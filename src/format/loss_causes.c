#include "format/loss_causes.h"

#include "format/format.h"

#include <glib.h>
#include <stdbool.h>

char *loss_causes_explain(uint64_t causes) {
    static const struct {
        LossCause cause;
        const char *sentence;
    } words[] = {
        {LOSS_ADDRESS_SPACE,
         "There was no room for the sampler's shared memory; raise `ulimit -v`."},
        {LOSS_DATA_SIZE, "The recorder was short of memory; raise `ulimit -d`."},
        {LOSS_DESCRIPTORS, "There were too few descriptors; raise `ulimit -n`."},
        {LOSS_FILE_SIZE,
         "The sampler's shared memory counts as a file; raise `ulimit -f` to 128 MB."},
        {LOSS_OTHER_RELEASE,
         "A program has the sampler of another release of flopwatch; link it again."},
        {LOSS_RECORDER_BEHIND, "Processes started faster than the recorder could take them."},
        {LOSS_OTHER, "The system refused the sampler's shared memory, or a file to record in."},
    };
    GString *text = g_string_new("");
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (causes & words[i].cause) g_string_append_printf(text, " %s", words[i].sentence);
    return g_string_free(text, false);
}
