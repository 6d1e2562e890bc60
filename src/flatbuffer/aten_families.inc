/* The families of operators, as XGR_ATEN_FAMILY(name). The table of each is in aten_<name>.c. */
XGR_ATEN_FAMILY(scalars)
