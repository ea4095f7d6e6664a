/* Scoring a forest as a subject, whose value is the number of rows in a batch. */
#pragma once

#include "tune/forest.h"
#include "tune/subject.h"

/* The threads share out the trees, and meet after each batch. NULL on failure. */
Subject *tree_model_new(ForestShape shape, unsigned threads, GError **error);
