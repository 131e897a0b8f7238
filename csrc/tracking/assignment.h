/* The assignment problem on a sparse bipartite graph. */
#ifndef OTD_ASSIGNMENT_H
#define OTD_ASSIGNMENT_H

#include "otd.h"

#define MAX_EDGES 4 /* per row */
#define OTD_UNASSIGNED (-1)

/* The columns that one row may take. Weights are positive. */
typedef struct {
    int16_t count, columns[MAX_EDGES], weights[MAX_EDGES];
} otd_edge_list;

/* A full list keeps its heaviest edges. */
void otd_add_edge(otd_edge_list *edges, int column, int weight);

/* Finds the matching of the greatest total weight. Writes each row's column and each column's row,
 * or OTD_UNASSIGNED. Both counts are at most OTD_MAX_OBJECTS. */
void otd_solve_assignment(const otd_edge_list *rows, int row_count, int column_count,
                          int16_t *row_to_column, int16_t *column_to_row);

#endif
