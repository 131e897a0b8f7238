/* Shortest augmenting paths with column prices, as in the Jonker-Volgenant algorithm. An edge costs
 * its column's price less its weight, and any row may stay unassigned at a cost of 0. A search
 * visits only the rows that compete with its own. */
#include "tracking/assignment.h"

typedef struct {
    const otd_edge_list *rows;
    int16_t *row_to_column, *column_to_row;
    int32_t price[OTD_MAX_OBJECTS];
    /* Of one search. `distance` is INT32_MAX in the columns that it has not reached. */
    int32_t distance[OTD_MAX_OBJECTS];
    int16_t predecessor[OTD_MAX_OBJECTS]; /* the row from which a column was reached */
    int16_t reached[OTD_MAX_OBJECTS];     /* columns; the settled ones come first */
    int reached_count, settled_count;
} solver;

void otd_add_edge(otd_edge_list *edges, int column, int weight) {
    int index = edges->count;
    if (index == MAX_EDGES) {
        index = 0;
        for (int n = 1; n < MAX_EDGES; n++)
            if (edges->weights[n] < edges->weights[index]) index = n;
        if (edges->weights[index] >= weight) return;
    } else {
        edges->count++;
    }
    edges->columns[index] = (int16_t)column, edges->weights[index] = (int16_t)weight;
}

static int get_assigned_cost(const solver *s, int row) {
    const otd_edge_list *edges = s->rows + row;
    int n = 0;
    while (edges->columns[n] != s->row_to_column[row]) n++;
    return s->price[edges->columns[n]] - edges->weights[n];
}

static void relax_edges(solver *s, int row, int row_distance) {
    const otd_edge_list *edges = s->rows + row;
    for (int n = 0; n < edges->count; n++) {
        const int16_t column = edges->columns[n];
        const int distance = row_distance + s->price[column] - edges->weights[n];
        if (distance >= s->distance[column]) continue;
        if (s->distance[column] == INT32_MAX) s->reached[s->reached_count++] = column;
        s->distance[column] = distance, s->predecessor[column] = (int16_t)row;
    }
}

/* The nearest column that is not settled, or OTD_UNASSIGNED if none is nearer than `limit`. */
static int settle_nearest(solver *s, int limit) {
    int nearest = OTD_UNASSIGNED;
    for (int n = s->settled_count; n < s->reached_count; n++)
        if (s->distance[s->reached[n]] < limit) limit = s->distance[s->reached[nearest = n]];
    if (nearest == OTD_UNASSIGNED) return nearest;
    const int16_t column = s->reached[nearest];
    s->reached[nearest] = s->reached[s->settled_count];
    return s->reached[s->settled_count++] = column;
}

/* The path ends at a free column, or at a row that gives up its column. */
static void insert_row(solver *s, int first_row) {
    int length = 0, column, displaced_row = first_row;
    s->row_to_column[first_row] = OTD_UNASSIGNED;
    s->reached_count = s->settled_count = 0;
    relax_edges(s, first_row, 0);
    while ((column = settle_nearest(s, length)) != OTD_UNASSIGNED) {
        const int row = s->column_to_row[column];
        if (row == OTD_UNASSIGNED) break;
        const int row_distance = s->distance[column] - get_assigned_cost(s, row);
        if (row_distance < length) length = row_distance, displaced_row = row;
        relax_edges(s, row, row_distance);
    }
    if (column != OTD_UNASSIGNED) {
        length = s->distance[column];
    } else {
        column = s->row_to_column[displaced_row];
        s->row_to_column[displaced_row] = OTD_UNASSIGNED;
    }
    for (int n = 0; n < s->reached_count; n++) {
        if (n < s->settled_count) s->price[s->reached[n]] += length - s->distance[s->reached[n]];
        s->distance[s->reached[n]] = INT32_MAX;
    }
    while (column != OTD_UNASSIGNED) {
        const int row = s->column_to_row[column] = s->predecessor[column];
        const int released_column = s->row_to_column[row];
        s->row_to_column[row] = (int16_t)column;
        column = released_column;
    }
}

void otd_solve_assignment(const otd_edge_list *rows, int row_count, int column_count,
                          int16_t *row_to_column, int16_t *column_to_row) {
    solver s;
    s.rows = rows, s.row_to_column = row_to_column, s.column_to_row = column_to_row;
    for (int column = 0; column < column_count; column++)
        column_to_row[column] = OTD_UNASSIGNED, s.price[column] = 0, s.distance[column] = INT32_MAX;
    for (int row = 0; row < row_count; row++) insert_row(&s, row);
}
