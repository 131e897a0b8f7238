"""Prints the CPU and the library versions, as a table for the docs."""

from bench.common.tables import describe_machine, print_table

if __name__ == "__main__":
    print_table("The machine", [["Measured on"], [describe_machine()]])
