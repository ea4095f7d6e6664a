/* A random ensemble of decision trees, and rows for it to score. */
#pragma once

#include "base/base.h"

typedef struct {
    unsigned rows, features, trees;
    unsigned nodes, depth; /* of a tree, at most */
} ForestShape;

typedef struct {
    uint32_t left; /* the right child follows it; 0 in a leaf */
    uint32_t feature;
    float threshold;
    uint32_t score; /* whole, so that sums are exact in any order */
} TreeNode;

typedef struct {
    ForestShape shape;
    float *features; /* by row */
    TreeNode *nodes; /* by tree, each with its root first */
} Forest;

/* The same for the same shape. NULL if it is too large. */
Forest *forest_new(ForestShape shape, GError **error);
void forest_free(Forest *forest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Forest, forest_free)

/* Takes each of `trees` in turn through all of `rows`, and adds its scores to scores[row]. */
void forest_score(const Forest *forest, Range trees, Range rows, uint32_t *scores);
