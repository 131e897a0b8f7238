/* Checks the assignment solver against an exhaustive search, on random sparse graphs. */
#include "check.h"
#include "tracking/assignment.h"

#define TRIALS 20000
#define MAX_SIZE 7

static int find_max_weight(const otd_edge_list *rows, int row_count, unsigned used_columns) {
    if (!row_count) return 0;
    int best = find_max_weight(rows + 1, row_count - 1, used_columns);
    for (int n = 0; n < rows->count; n++) {
        const unsigned bit = 1u << rows->columns[n];
        if (used_columns & bit) continue;
        const int weight =
            rows->weights[n] + find_max_weight(rows + 1, row_count - 1, used_columns | bit);
        if (weight > best) best = weight;
    }
    return best;
}

static int get_weight(const otd_edge_list *edges, int column) {
    for (int n = 0; n < edges->count; n++)
        if (edges->columns[n] == column) return edges->weights[n];
    return 0;
}

static void check_random_graph(void) {
    const int row_count = between(0, MAX_SIZE), column_count = between(0, MAX_SIZE);
    const int density = between(1, 10), max_weight = seed % 2 ? 3 : INT16_MAX;
    otd_edge_list rows[MAX_SIZE] = {0};
    int16_t row_to_column[MAX_SIZE], column_to_row[MAX_SIZE];
    for (int row = 0; row < row_count; row++)
        for (int column = 0; column < column_count; column++)
            if (below(10) < density) otd_add_edge(rows + row, column, between(1, max_weight));
    otd_solve_assignment(rows, row_count, column_count, row_to_column, column_to_row);

    int total = 0;
    for (int row = 0; row < row_count; row++) {
        const int column = row_to_column[row];
        if (column == OTD_UNASSIGNED) continue;
        CHECK(column_to_row[column] == row && get_weight(rows + row, column) > 0);
        total += get_weight(rows + row, column);
    }
    for (int column = 0; column < column_count; column++)
        CHECK(column_to_row[column] == OTD_UNASSIGNED ||
              row_to_column[column_to_row[column]] == column);
    CHECK(total == find_max_weight(rows, row_count, 0));
}

int main(void) {
    for (reseed(0); seed < TRIALS; reseed(seed + 1)) check_random_graph();
    printf("%d assignments agree with an exhaustive search\n", TRIALS);
    return 0;
}
