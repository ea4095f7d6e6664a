#include "tune/forest.h"

#define MOST_BYTES 1073741824.0
#define MOST_STEPS 2e9 /* some seconds a run */

typedef struct {
    uint32_t node, depth;
} Leaf;

/* Splits leaves at random, so that paths differ in length as those of a trained tree do. */
static void grow_tree(TreeNode *nodes, ForestShape shape, GRand *random) {
    g_autoptr(GArray) open = ARRAY_OF(Leaf);
    g_array_set_size(open, 1);
    for (uint32_t i = 0; i < shape.nodes; i++) nodes[i] = (TreeNode){.score = g_rand_int(random)};
    for (uint32_t used = 1; used + 2 <= shape.nodes && open->len; used += 2) {
        const unsigned chosen = (unsigned)g_rand_int_range(random, 0, (int)open->len);
        const Leaf leaf = *AT(open, Leaf, chosen);
        g_array_remove_index_fast(open, chosen);
        nodes[leaf.node] =
            (TreeNode){.left = used,
                       .feature = (uint32_t)g_rand_int_range(random, 0, (int)shape.features),
                       .threshold = (float)g_rand_double_range(random, 0.25, 0.75)};
        if (leaf.depth + 1 < shape.depth)
            g_array_append_vals(open, (Leaf[]){{used, leaf.depth + 1}, {used + 1, leaf.depth + 1}},
                                2);
    }
}

Forest *forest_new(ForestShape shape, GError **error) {
    const size_t features = (size_t)shape.rows * shape.features;
    const size_t nodes = (size_t)shape.trees * shape.nodes;
    if ((double)features * sizeof(float) + (double)nodes * sizeof(TreeNode) > MOST_BYTES) {
        fail(error, "the model would take more than 1 GiB; lower --rows, --features, --trees or "
                    "--nodes");
        return NULL;
    }
    if ((double)shape.rows * shape.trees * shape.depth > MOST_STEPS) {
        fail(error, "--rows times --trees times --depth is over %.0f; lower one", MOST_STEPS);
        return NULL;
    }
    g_autoptr(Forest) forest = g_new(Forest, 1);
    *forest = (Forest){shape, g_try_new(float, features), g_try_new(TreeNode, nodes)};
    if (!forest->features || !forest->nodes) {
        fail(error, "there is no memory for the model; make it smaller, or raise `ulimit -v`");
        return NULL;
    }
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t i = 0; i < features; i++)
        forest->features[i] = (float)g_rand_int(random) / (float)UINT32_MAX;
    for (size_t i = 0; i < shape.trees; i++)
        grow_tree(forest->nodes + i * shape.nodes, shape, random);
    return g_steal_pointer(&forest);
}

void forest_free(Forest *forest) {
    g_free(forest->features);
    g_free(forest->nodes);
    g_free(forest);
}

void forest_score(const Forest *forest, Range trees, Range rows, uint32_t *scores) {
    for (size_t tree = trees.start; tree < trees.end; tree++) {
        const TreeNode *root = forest->nodes + tree * forest->shape.nodes;
        for (size_t row = rows.start; row < rows.end; row++) {
            const float *features = forest->features + row * forest->shape.features;
            const TreeNode *node = root;
            while (node->left)
                node = root + node->left + (features[node->feature] > node->threshold);
            scores[row] += node->score;
        }
    }
}
