/* The families of operators, as XGR_ATEN_FAMILY(name). The table of each is in aten_<name>.c. */
XGR_ATEN_FAMILY(scalars)
XGR_ATEN_FAMILY(unary)
XGR_ATEN_FAMILY(binary)
XGR_ATEN_FAMILY(creation)
XGR_ATEN_FAMILY(views)
XGR_ATEN_FAMILY(pieces)
XGR_ATEN_FAMILY(padding)
